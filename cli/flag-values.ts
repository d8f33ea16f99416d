import { InvalidArgumentError, Option } from 'commander';
import { parseDuration } from '../api/duration.js';
import { parseSelector } from './label-selector.js';

const DAY_MS = 86_400_000;

/** Milliseconds, above zero. Days may come first: `7d`, `1d12h`. */
export function duration(text: string): number {
  try {
    const [, days = '0', rest = text] = /^(\d{1,4})d(.*)$/.exec(text) ?? [];
    const milliseconds = Number(days) * DAY_MS + (rest === '' ? 0 : parseDuration(rest));
    if (milliseconds > 0) return milliseconds;
  } catch {
    // Commander's message already quotes the text.
  }
  throw new InvalidArgumentError('Write a duration above zero, like 30s, 5m, 1h30m or 7d.');
}

export function durationOption(flags: string, description: string, fallback: string): Option {
  return new Option(flags, description).argParser(duration).default(duration(fallback), fallback);
}

export function integer(min: number, max: number): (text: string) => number {
  return (text) => {
    if (/^\d+$/.test(text) && Number(text) >= min && Number(text) <= max) return Number(text);
    throw new InvalidArgumentError(`Write a whole number from ${min} to ${max}.`);
  };
}

export function boolean(text: string): boolean {
  if (text === 'true' || text === 'false') return text === 'true';
  throw new InvalidArgumentError('Write true or false.');
}

export function repeated(text: string, earlier: string[] = []): string[] {
  return [...earlier, text];
}

/** Values separated by commas. The flag may also be repeated. */
export function list(text: string, earlier: string[] = []): string[] {
  return [...earlier, ...text.split(',').map((item) => item.trim())].filter(Boolean);
}

export function logLevelOption(): Option {
  return new Option('--log-level <level>', 'least severe level to log (default: info)').choices([
    'debug',
    'info',
    'warn',
    'error',
  ]);
}

/** An unset shell variable gives an empty name, which must not be taken to mean all members. */
export function nonEmpty(text: string): string {
  if (text.trim() !== '') return text;
  throw new InvalidArgumentError('It must not be empty.');
}

export const appOption = (description: string) => new Option('--app <name>', description).argParser(nonEmpty);

export const selectorOption = (description: string) =>
  new Option('-l, --selector <selector>', description).argParser(parseSelector).conflicts('app');

/** For a command that prints objects to apply. */
export const manifestFormatOption = () =>
  new Option('-o, --output <format>', 'output format').choices(['yaml', 'json']).default('yaml');
