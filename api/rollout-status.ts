import { z } from 'zod';

export const rolloutStatus = z.object({ observedGeneration: z.int().optional() });
