import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';

// After `npm run import`, a newly renamed field would have a type that the check at synth refuses.
test('the bindings rename no field that argo-types.ts does not rename back', () => {
  const code = ['application', 'applicationset', 'appproject']
    .map((name) => readFileSync(`imports/${name}-argoproj.io.ts`, 'utf8'))
    .join('');
  const renamed = [...code.matchAll(/^ +'([^']+)': .*?obj\.(\w+)/gm)].filter(([, json, typed]) => json !== typed);
  expect(new Set(renamed.map(([, json]) => json))).toEqual(new Set(['repoURL', 'keyID']));
});
