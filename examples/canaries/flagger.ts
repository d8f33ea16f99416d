import { errorRate, PROMETHEUS, shop, type ShopProps } from './shop.js';

/** 10%, 25% and 50% of the traffic for two minutes each, with errors measured before each next step. */
export const flaggerShop = (props: ShopProps) =>
  shop(props, (namespace) => ({
    engine: 'flagger',
    steps: [10, 25, 50].map((weight) => ({ weight, pause: '2m' })),
    analysis: {
      prometheus: PROMETHEUS,
      failureLimit: 1,
      metrics: [
        {
          name: 'errors',
          query: errorRate(`destination_workload="web",destination_workload_namespace="${namespace}"`),
          max: 0.01,
        },
      ],
    },
  }));
