import { once } from 'node:events';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import express from 'express';
import { expect } from 'vitest';
import type { Files } from '../../lab/git-repo.js';
import { LOOPBACK } from '../../lab/ports.js';
import { deployment } from './builders.js';
import type { Story } from './story.js';

/** A chart called `web`, in a folder, whose Deployment takes its name and image from the values. */
export function chartFiles(folder: string, image = 'web:v1', version = '1.0.0'): Files {
  return {
    [`${folder}/Chart.yaml`]: { apiVersion: 'v2', name: 'web', version },
    [`${folder}/values.yaml`]: { image },
    [`${folder}/templates/deployment.yaml`]: JSON.stringify(deployment('{{ .Values.name }}', '{{ .Values.image }}')),
  };
}

/** A Helm chart repository on loopback. */
export async function serveCharts(t: Story) {
  const folder = join(t.dir, 'charts');
  const server = express().use(express.static(folder)).listen(0, LOOPBACK);
  await once(server, 'listening');
  return {
    url: `http://${LOOPBACK}:${(server.address() as AddressInfo).port}`,
    async publish(version: string, image: string): Promise<void> {
      await t.writeFiles(chartFiles('chart', image, version));
      expect(await t.helm3(['package', 'chart', '--destination', folder])).toMatchObject({ code: 0 });
      expect(await t.helm3(['repo', 'index', folder])).toMatchObject({ code: 0 });
    },
    close: () => server.close().closeAllConnections(),
  };
}
