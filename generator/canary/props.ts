import type { V1PodSpec } from '@kubernetes/client-node';

/** A duration such as `5m`, or `indefinite` to wait until someone promotes the canary. */
export type Pause = 'indefinite' | `${number}${string}`;

export interface CanaryStep {
  /** The new version's share of the traffic, from 1 to 100. */
  readonly weight: number;
  /** How long to stay at that weight. */
  readonly pause: Pause;
}

export interface CanaryMetric {
  readonly name: string;
  /**
   * PromQL that gives an instant vector. Every series must be in range; no data, NaN and infinity all fail.
   * With Argo Rollouts, `$podHash` stands for the new pods' `rollouts-pod-template-hash`.
   */
  readonly query: string;
  /** The lowest value that passes. */
  readonly min?: number;
  /** The highest value that passes. */
  readonly max?: number;
}

export interface CanaryAnalysis {
  /** The URL of Prometheus, as the engine's controller reaches it. */
  readonly prometheus: string;
  readonly metrics: readonly CanaryMetric[];
  /**
   * Time between measurements. Under Flagger with `steps`, that is always the steps' pause.
   * @default '1m'
   */
  readonly interval?: string;
  /**
   * Failed measurements that do not yet abort the canary.
   * @default 0
   */
  readonly failureLimit?: number;
}

export interface CanaryAutoscaling {
  readonly minReplicas: number;
  readonly maxReplicas: number;
  /**
   * The CPU use to aim for, as a percentage of the containers' requests.
   * @default 80
   */
  readonly cpuUtilization?: number;
}

/** A workload whose new versions take traffic gradually. Give either `steps` or `blueGreen`. */
export interface CanaryWorkload {
  /** The controller that shifts the traffic. Both work through Istio. */
  readonly engine: 'argo-rollouts' | 'flagger';
  readonly name: string;
  /** @default - the chart's namespace, or else the Application's destination */
  readonly namespace?: string;
  readonly pod: V1PodSpec;
  readonly podLabels?: Readonly<Record<string, string>>;
  readonly podAnnotations?: Readonly<Record<string, string>>;
  /** The Service's port. */
  readonly port: number;
  /** @default - the same as `port` */
  readonly targetPort?: number;
  /**
   * Istio reads the protocol from the port's name.
   * @default 'http'
   */
  readonly portName?: string;
  /** Hosts to route besides the Service's name. */
  readonly hosts?: readonly string[];
  /** Istio Gateways to serve besides the mesh. */
  readonly gateways?: readonly string[];
  /**
   * Argo Rollouts only: Flagger scales the workload itself, and takes its size from `autoscaling`.
   * @default 1
   */
  readonly replicas?: number;
  readonly autoscaling?: CanaryAutoscaling;
  /** Rising weights. After the last, the new version takes everything. */
  readonly steps?: readonly CanaryStep[];
  /** Runs the new version beside the old one for `preview`, then switches all traffic at once. */
  readonly blueGreen?: { readonly preview: Pause };
  readonly analysis?: CanaryAnalysis;
  /**
   * Argo Rollouts only: whether the weights go to two Services or to two subsets of one.
   * @default 'host'
   */
  readonly splitBy?: 'host' | 'subset';
  /** Flagger only: the URL of its load tester, whose gate ends an `indefinite` pause. */
  readonly gateUrl?: string;
  /**
   * Flagger only: the image, with kubectl 1.31 or later as its entrypoint, of the Job that waits for promotion.
   * @default 'registry.k8s.io/kubectl:v1.34.3'
   */
  readonly kubectlImage?: string;
}
