/** The API group of WaveRollouts, and the prefix of every label and annotation of Wavegate's own. */
export const GROUP = 'wavegate.dev';
export const VERSION = 'v1alpha1';
export const API_VERSION = `${GROUP}/${VERSION}`;
export const CRD_NAME = `waverollouts.${GROUP}`;

/** The namespace that Wavegate is installed in unless told otherwise. */
export const DEFAULT_NAMESPACE = 'argocd';
/** The name of the ServiceAccount, Deployment, Service, webhook configuration and field manager. */
export const NAME = 'wavegate';

/** On an Application: the WaveRollout, in the same namespace, that it is a member of. */
export const ROLLOUT_LABEL = `${GROUP}/rollout`;
/** On a member: a name from the WaveRollout's `spec.waves`, or an integer where it lists none. */
export const WAVE_LABEL = `${GROUP}/wave`;
/** On a WaveRollout and all its members: the shard that runs it. */
export const SHARD_LABEL = `${GROUP}/shard`;

/** On a member: the hold record. Only the webhook writes it. */
export const HOLD_ANNOTATION = `${GROUP}/held`;
/** On a write to a member: what the controller asks the webhook to do with the held change. It is never stored. */
export const REQUEST_ANNOTATION = `${GROUP}/request`;
/** On a member: a throwaway value that its ApplicationSet wipes on its next pass. */
export const PING_ANNOTATION = `${GROUP}/ping`;
/** On a WaveRollout: the prefix of the annotations that carry steering commands, one each, until they are carried out. */
export const COMMAND_PREFIX = `steer.${GROUP}/`;
/** In a sync operation's `info`: marks a rollback, and names the change that it rejected. */
export const ROLLBACK_INFO = `${GROUP}/rollback`;
/** On a WaveRollout: who paused it. A restore drops the status, so one that is created with this starts paused. */
export const PAUSED_ANNOTATION = `${GROUP}/paused`;

export const ARGO_GROUP = 'argoproj.io';
export const ARGO_VERSION = 'v1alpha1';
export const ARGO_API_VERSION = `${ARGO_GROUP}/${ARGO_VERSION}`;
/** The ConfigMap with Argo CD's settings. */
export const ARGO_SETTINGS = 'argocd-cm';
/** The field manager under which Argo CD applies, client-side or server-side. */
export const PARENT_MANAGER = 'argocd-controller';
/** On any object: what a client-side apply last sent. */
export const LAST_APPLIED = 'kubectl.kubernetes.io/last-applied-configuration';
