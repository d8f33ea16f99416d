import type { IConstruct } from 'constructs';
import { ROLLOUT_LABEL, WAVE_LABEL } from '../api/names.js';
import type { LabelSelector, WaveSpec } from '../api/rollout-spec.js';
import { matchesSelector } from '../api/selector.js';
import { positionOf } from '../api/wave-position.js';
import { AppOfApps } from './app-of-apps.js';
import { cycleMistake, dependencyOrder } from './dependency-order.js';
import { type KnownApplication, Member } from './member.js';
import { at } from './mistakes.js';
import { WaveRollout } from './wave-rollout.js';

/** Where a member stands in one rollout. An ApplicationSet can span waves, and have several places. */
interface Place {
  readonly rollout: string;
  /** The wave's number, or its position among named waves. Undefined if the code does not tell. */
  readonly position: number | undefined;
  readonly wave?: string;
}

const keyOf = (namespace: string | undefined, name: string) => `${namespace}/${name}`;

const keysOf = ({ matchLabels = {}, matchExpressions = [] }: LabelSelector = {}) => [
  ...Object.keys(matchLabels),
  ...matchExpressions.map(({ key }) => key),
];

/** Computes the waves that `dependsOn` decides, and returns the mistakes in who is in which wave. */
export function planWaves(constructs: readonly IConstruct[]): string[] {
  const members = constructs.filter((construct) => construct instanceof Member);
  const plan = new WavePlan(
    constructs.filter((construct) => construct instanceof WaveRollout),
    members,
  );
  plan.checkRollouts();
  // A child comes after its parent here only so that its wave is never computed to be earlier than the parent's.
  const { order, cycle } = dependencyOrder(members, (member) => [...member.prerequisites, ...parentsOf(member)]);
  if (cycle) plan.report(cycle[0]!, cycleMistake(cycle));
  for (const member of order) plan.place(member);
  return [...plan.mistakes];
}

function parentsOf(member: Member): Member[] {
  return member.node.scopes.slice(0, -1).filter((scope) => scope instanceof Member);
}

class WavePlan {
  readonly mistakes = new Set<string>();
  private readonly mistaken = new Set<IConstruct>();
  private readonly rollouts: Map<string, WaveRollout>;
  private readonly places = new Map<Member, Place[]>();
  private readonly names = new Map<string, Member>();
  /** Rollouts in which `dependsOn` is used. There a member that depends on nothing is in the first wave. */
  private readonly computed = new Set<string>();

  constructor(rollouts: readonly WaveRollout[], members: readonly Member[]) {
    this.rollouts = new Map(rollouts.map((rollout) => [keyOf(rollout.metadata.namespace, rollout.name), rollout]));
    for (const member of members) {
      member.computedWave = undefined;
      if (member.prerequisites.size === 0) continue;
      for (const { labels } of member.knownApplications())
        this.computed.add(keyOf(member.metadata.namespace, labels[ROLLOUT_LABEL] ?? ''));
    }
  }

  report(construct: IConstruct, mistake: string): void {
    this.mistakes.add(at(construct, mistake));
    this.mistaken.add(construct);
  }

  checkRollouts(): void {
    const { cycle } = dependencyOrder(this.rollouts.values(), ({ spec, metadata }) =>
      (spec.dependsOn ?? []).flatMap((name) => this.rollouts.get(keyOf(metadata.namespace, name)) ?? []),
    );
    if (cycle) this.report(cycle[0]!, cycleMistake(cycle));
  }

  /** Call it for a member's prerequisites and parents first. */
  place(member: Member): void {
    const { rollout, metadata } = member;
    if (rollout instanceof WaveRollout && rollout.metadata.namespace !== metadata.namespace)
      this.report(
        member,
        `a member must be in its rollout's namespace: set metadata.namespace to ${rollout.metadata.namespace}`,
      );

    const places = new Map<string, Place>();
    for (const application of member.knownApplications()) {
      this.claimName(member, application.name);
      const place = this.placeOf(member, application);
      if (place) places.set(`${place.rollout}/${place.position}`, place);
    }
    const overruled = member.computedWave && [...places.values()].find(({ wave }) => wave !== member.computedWave);
    if (overruled)
      this.report(
        member,
        `a selector picks some of its Applications, and the wave computed for the others would overrule it: have a selector match each, or set wave`,
      );
    this.places.set(member, [...places.values()]);
    this.checkPrerequisites(member);
    this.checkParents(member);
  }

  private claimName(member: Member, name: string | undefined): void {
    if (name === undefined) return;
    const key = keyOf(member.metadata.namespace, name);
    const other = this.names.get(key);
    this.names.set(key, member);
    // Two plain Applications are reported with all other duplicate objects.
    if (other && (other.kind !== 'Application' || member.kind !== 'Application'))
      this.report(member, `the Application "${name}" is also made by ${other.node.path}: give each its own name`);
  }

  private placeOf(member: Member, { labels }: KnownApplication): Place | undefined {
    const name = labels[ROLLOUT_LABEL];
    if (!(ROLLOUT_LABEL in labels) && WAVE_LABEL in labels)
      this.report(member, 'it has a wave but no rollout: set rollout');
    if (name === undefined) return undefined;
    if (name === '') this.report(member, 'its rollout has an empty name: name one, or leave rollout out');
    const rollout = keyOf(member.metadata.namespace, name);
    const { spec, node } = this.rollouts.get(rollout) ?? {};
    if (member instanceof AppOfApps && node?.scopes.includes(member))
      this.report(
        member,
        `it would be held until rollout "${name}" exists, which it deploys itself: make the rollout outside it`,
      );
    const waves = spec?.waves?.length ? spec.waves : undefined;

    let wave = labels[WAVE_LABEL];
    if (!(WAVE_LABEL in labels)) {
      const selects = waves?.some(({ selector }) => selector) ?? spec === undefined;
      const unknowable = selects && (spec === undefined || Object.values(labels).includes(undefined));
      // A computed wave is a label on all of a set's Applications, and would overrule the selectors that pick them.
      const selectedLater = waves?.some(({ selector }) =>
        keysOf(selector).some((key) => key in labels && labels[key] === undefined),
      );
      if (selectedLater || (unknowable && !this.computed.has(rollout))) return { rollout, position: undefined };
      wave = waves?.find(
        ({ selector }) => selector && matchesSelector(selector, labels as Record<string, string>),
      )?.name;
      wave ??= this.computeWave(member, rollout, waves);
    }
    if (wave === undefined) return { rollout, position: undefined };

    const position = positionOf(spec ?? {}, wave);
    if (position !== undefined) return { rollout, position, wave };
    if (spec) {
      const cure = waves
        ? `use one of ${waves.map((listed) => listed.name).join(', ')}`
        : 'use a whole number from 0, or list waves';
      this.report(member, `rollout "${name}" has no wave "${wave}": ${cure}`);
    }
    return { rollout, position: undefined };
  }

  private computeWave(member: Member, rollout: string, waves: readonly WaveSpec[] | undefined): string | undefined {
    if (!this.computed.has(rollout)) {
      this.report(member, 'it is a member but in no wave: set wave, call dependsOn(), or match the selector of a wave');
      return undefined;
    }
    if (!this.rollouts.has(rollout)) {
      this.report(member, 'its wave cannot be computed for a rollout that is defined elsewhere: set wave');
      return undefined;
    }
    const last = (members: Iterable<Member>) =>
      [...members]
        .flatMap((other) => this.placesIn(other, rollout))
        .reduce((latest, { position = -Infinity }) => Math.max(latest, position), -Infinity);
    const position = Math.max(waves ? 0 : 1, last(member.prerequisites) + 1, last(parentsOf(member)));
    member.computedWave = waves ? waves[position]?.name : String(position);
    if (member.computedWave === undefined)
      this.report(member, `dependsOn puts it after the last wave, "${waves?.at(-1)?.name}": add a wave to the rollout`);
    return member.computedWave;
  }

  private placesIn(member: Member, rollout: string): Place[] {
    return (this.places.get(member) ?? []).filter((place) => place.rollout === rollout);
  }

  private checkPrerequisites(member: Member): void {
    // One mistake leaves all that follows from it without a wave, and reporting those would bury it.
    if ([...member.prerequisites].some((other) => this.mistaken.has(other))) this.mistaken.add(member);
    if (this.mistaken.has(member)) return;
    const own = this.places.get(member)!;
    for (const other of member.prerequisites) {
      const pairs = own.flatMap((place) =>
        this.placesIn(other, place.rollout).map((theirs) => [place, theirs] as const),
      );
      const fail = (why: string) => this.report(member, `it depends on "${other.name}", ${why}`);
      if (pairs.length === 0)
        fail("but they are not in one rollout: give both the same rollout, or use the WaveRollout's dependsOn");
      for (const [place, theirs] of pairs) {
        if (place.position === undefined || theirs.position === undefined)
          fail('but the wave of one of them is not known at synth: give both a fixed wave, or none');
        else if (place.position <= theirs.position)
          fail(`but its wave "${place.wave}" is not after "${theirs.wave}": remove wave to have it computed`);
      }
    }
  }

  private checkParents(member: Member): void {
    for (const parent of parentsOf(member))
      for (const place of this.places.get(member)!)
        for (const theirs of this.placesIn(parent, place.rollout))
          if ((theirs.position ?? -Infinity) > (place.position ?? Infinity))
            this.report(
              member,
              `its wave "${place.wave}" would wait for its parent "${parent.name}" in the later wave "${theirs.wave}": move the parent to "${place.wave}" or earlier`,
            );
  }
}
