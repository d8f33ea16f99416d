import { z } from 'zod';
import { CRD_NAME, GROUP, VERSION } from './names.js';
import { rolloutSpec } from './rollout-spec.js';
import { rolloutStatus } from './rollout-status.js';

/** The structural subset of OpenAPI that the API server accepts in a CRD. */
function structural(schema: z.ZodType): object {
  return z.toJSONSchema(schema, {
    target: 'openapi-3.0',
    override: ({ jsonSchema }) => {
      if (jsonSchema.properties) delete jsonSchema.additionalProperties;
      if (jsonSchema.maximum === Number.MAX_SAFE_INTEGER) delete jsonSchema.maximum;
      if (jsonSchema.minimum === Number.MIN_SAFE_INTEGER) delete jsonSchema.minimum;
      if (jsonSchema.anyOf) {
        // The only union is of a number and a string. `minimum` then applies to the one and `pattern` to the other.
        const [{ minimum } = {}, { pattern } = {}] = jsonSchema.anyOf;
        delete jsonSchema.anyOf;
        Object.assign(jsonSchema, { 'x-kubernetes-int-or-string': true, minimum, pattern });
      }
    },
  });
}

/** The WaveRollout CustomResourceDefinition, derived from the schemas that also give its types. */
export function waveRolloutCrd() {
  return {
    apiVersion: 'apiextensions.k8s.io/v1',
    kind: 'CustomResourceDefinition',
    metadata: { name: CRD_NAME },
    spec: {
      group: GROUP,
      scope: 'Namespaced',
      names: { kind: 'WaveRollout', plural: 'waverollouts', singular: 'waverollout', shortNames: ['wr'] },
      versions: [
        {
          name: VERSION,
          served: true,
          storage: true,
          subresources: { status: {} },
          additionalPrinterColumns: [
            { name: 'Phase', type: 'string', jsonPath: '.status.phase' },
            { name: 'Wave', type: 'string', jsonPath: '.status.wave' },
            { name: 'Ready', type: 'string', jsonPath: '.status.ready' },
            { name: 'Message', type: 'string', jsonPath: '.status.message' },
            { name: 'Age', type: 'date', jsonPath: '.metadata.creationTimestamp' },
          ],
          schema: {
            openAPIV3Schema: {
              type: 'object',
              description: 'Rolls changes through Argo CD Applications one wave at a time.',
              required: ['spec'],
              'x-kubernetes-validations': [
                { rule: 'size(self.metadata.name) <= 63', message: 'the name must fit a label value: 63 characters' },
              ],
              properties: { spec: structural(rolloutSpec), status: structural(rolloutStatus) },
            },
          },
        },
      ],
    },
  };
}
