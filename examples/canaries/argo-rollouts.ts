import { errorRate, PROMETHEUS, shop, type ShopProps } from './shop.js';

/** 10% of the traffic for five minutes, then half until someone promotes it, with errors watched throughout. */
export const argoRolloutsShop = (props: ShopProps) =>
  shop(props, (namespace) => ({
    engine: 'argo-rollouts',
    replicas: 4,
    steps: [
      { weight: 10, pause: '5m' },
      { weight: 50, pause: 'indefinite' },
    ],
    analysis: {
      prometheus: PROMETHEUS,
      failureLimit: 1,
      metrics: [
        {
          name: 'errors',
          query: errorRate(`destination_service="web-canary.${namespace}.svc.cluster.local"`),
          max: 0.01,
        },
      ],
    },
  }));
