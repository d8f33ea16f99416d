import { defineConfig } from 'vitest/config';

const inLab = { globalSetup: 'test/support/global-setup.ts', testTimeout: 180_000, hookTimeout: 90_000 };

export default defineConfig({
  test: {
    teardownTimeout: 30_000,
    projects: [
      { test: { name: 'unit', include: ['test/unit/**/*.test.ts'], testTimeout: 60_000 } },
      {
        test: {
          ...inLab,
          name: 'e2e',
          include: ['test/e2e/**/*.test.ts'],
          // Six tests at once keep two cores busy. More would only make each one slower.
          maxWorkers: 2,
          maxConcurrency: 3,
          provide: { concurrent: true },
          sequence: { groupOrder: 1 },
        },
      },
      {
        test: {
          ...inLab,
          name: 'disruptive',
          include: ['test/disruptive/**/*.test.ts'],
          maxWorkers: 1,
          sequence: { groupOrder: 2 },
        },
      },
    ],
  },
});
