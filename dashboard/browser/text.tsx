import { useEffect, useState } from 'preact/hooks';

const UNITS = [
  ['d', 86_400],
  ['h', 3600],
  ['m', 60],
  ['s', 1],
] as const;

export const count = (amount: number): string => amount.toLocaleString('en');

/** `NeedsApproval` as `Needs approval`. */
export const words = (name: string): string => name.replace(/(?<=.)[A-Z]/g, (letter) => ` ${letter.toLowerCase()}`);

/** One of Wavegate's messages, with what it puts in backticks set as code. */
export function Message({ text = '' }: { text?: string }) {
  return <>{text.split('`').map((part, index) => (index % 2 ? <code>{part}</code> : part))}</>;
}

export function Badge({ name }: { name: string }) {
  return (
    <span class="badge" data-tone={name}>
      {words(name)}
    </span>
  );
}

function useNow(): number {
  const [now, setNow] = useState(Date.now);
  useEffect(() => {
    const timer = setInterval(() => setNow(Date.now()), 1000);
    return () => clearInterval(timer);
  }, []);
  return now;
}

function span(milliseconds: number, units: number): string {
  let seconds = Math.max(0, Math.round(milliseconds / 1000));
  const parts: string[] = [];
  for (const [unit, size] of UNITS) {
    if (parts.length > 0 || seconds >= size || size === 1) parts.push(`${Math.floor(seconds / size)}${unit}`);
    seconds %= size;
  }
  return parts.slice(0, units).join(' ');
}

export function Age({ time }: { time: string }) {
  return (
    <time dateTime={time} title={new Date(time).toLocaleString()}>
      {span(useNow() - Date.parse(time), 1)}
    </time>
  );
}

export function Countdown({ time }: { time: string }) {
  return (
    <time role="timer" dateTime={time} title={new Date(time).toLocaleString()}>
      {span(Date.parse(time) - useNow(), 2)}
    </time>
  );
}
