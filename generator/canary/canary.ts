import { createHash } from 'node:crypto';
import { ApiObject, Chart, Lazy } from 'cdk8s';
import { Construct } from 'constructs';
import { AppOfApps } from '../app-of-apps.js';
import type { IgnoreDifference } from '../argo-types.js';
import { ownerOf } from '../layout.js';
import type { Member } from '../member.js';
import { argoRollouts } from './argo-rollouts.js';
import { flagger } from './flagger.js';
import type { CanaryWorkload } from './props.js';
import { mistakesIn } from './validate.js';

export interface CanaryProps extends Omit<CanaryWorkload, 'name'> {
  /**
   * The name of the workload, and of the Service that its clients call.
   * @default - the construct's id
   */
  readonly name?: string;
  /**
   * The Applications or ApplicationSets that deploy this chart. Each is told which fields the engine changes.
   * For one that is written elsewhere, give `[]` and copy `ignoreDifferences` and `syncOptions` to it.
   */
  readonly application: Member | readonly Member[];
}

/** A workload whose new versions take traffic gradually, under Argo Rollouts or Flagger. Its wave waits for it. */
export class Canary extends Construct {
  /** The fields that the engine's controller changes, without which the Application would never be Synced. */
  readonly ignoreDifferences: readonly IgnoreDifference[] = [];
  /**
   * Keeps a sync from resetting the engine's weights. `RespectIgnoreDifferences` would do that too, but it puts back
   * the whole live list around an ignored field, so that no edit to a route would ever apply.
   */
  readonly syncOptions: readonly string[] = ['ApplyOutOfSyncOnly=true'];
  /** The Rollout or the Deployment first, then the rest. */
  readonly objects: readonly ApiObject[] = [];
  #digesting = false;

  constructor(scope: Construct, id: string, { application, ...props }: CanaryProps) {
    super(scope, id);
    const workload = { ...props, name: props.name ?? id };
    const mistakes = mistakesIn(workload);
    if (!application) mistakes.push('give application: the Application or ApplicationSet that deploys this');
    const owner = ownerOf(this);
    if (owner instanceof AppOfApps && ![application].flat().includes(owner))
      mistakes.push(
        `the parent "${owner.name}" would deploy this, whatever the wave: make it in a Manifests, and use that as the source`,
      );
    this.node.addValidation({ validate: () => mistakes });
    if (mistakes.length > 0) return;

    const revision = Lazy.any({ produce: () => this.#revision() }) as string;
    const { manifests, ignoreDifferences } = (workload.engine === 'flagger' ? flagger : argoRollouts)(
      workload,
      revision,
    );
    this.objects = manifests.map(({ metadata, ...manifest }) => {
      const id = `${manifest.kind}-${metadata.name}`;
      return new ApiObject(this, id, { ...manifest, metadata: { ...metadata, namespace: workload.namespace } });
    });
    this.ignoreDifferences = ignoreDifferences;
    for (const member of [application].flat()) {
      member.addIgnoreDifferences(...ignoreDifferences);
      member.addSyncOptions(...this.syncOptions);
    }
  }

  /** A digest of the finished pod template and of the chart's ConfigMaps and Secrets that it names. */
  #revision(): string {
    // The template holds the revision itself, which counts as empty here.
    if (this.#digesting) return '';
    this.#digesting = true;
    const template = JSON.stringify(this.objects[0]?.toJson().spec.template);
    this.#digesting = false;

    const digest = createHash('sha256').update(template);
    const references = configReferences(template);
    const config = Chart.of(this)
      .node.findAll()
      .filter((each): each is ApiObject => each instanceof ApiObject && references.has(`${each.kind}/${each.name}`))
      .map((each) => each.toJson())
      .map(({ data, binaryData, stringData }) => JSON.stringify([data, binaryData, stringData]));
    for (const each of config.sort()) digest.update(each);
    // The letter keeps YAML readers from taking it for a number.
    return `r${digest.digest('hex').slice(0, 15)}`;
  }
}

/** `Kind/name` for each ConfigMap and Secret in a pod template's volumes and environment. */
function configReferences(template: string): Set<string> {
  const references = new Set<string>();
  JSON.parse(template, (key, value: { name?: string; secretName?: string } | null) => {
    if (/^configMap(KeyRef|Ref)?$/.test(key)) references.add(`ConfigMap/${value?.name}`);
    if (/^secret(KeyRef|Ref)?$/.test(key)) references.add(`Secret/${value?.name ?? value?.secretName}`);
    return value;
  });
  return references;
}
