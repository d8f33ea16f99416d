/** Whole hours, minutes, seconds and milliseconds, in that order: `1h30m`, `45s`, `500ms`. */
export const DURATION_PATTERN = /^(\d{1,6}h)?(\d{1,6}m)?(\d{1,6}s)?(\d{1,6}ms)?$/;

const UNITS = [3_600_000, 60_000, 1000, 1];

/** Milliseconds in a duration such as `1h30m`. */
export function parseDuration(text: string): number {
  const match = text === '' ? null : DURATION_PATTERN.exec(text);
  if (!match) throw new Error(`${JSON.stringify(text)} is not a duration: write it like 30s, 5m or 1h30m`);
  return UNITS.reduce((sum, unit, index) => sum + parseInt(match[index + 1] ?? '0') * unit, 0);
}

/** A length of time in its two largest units, the way kubectl shows an age. */
export function formatDuration(milliseconds: number): string {
  const seconds = Math.max(0, Math.round(milliseconds / 1000));
  const parts: [number, string][] = [
    [Math.floor(seconds / 86_400), 'd'],
    [Math.floor(seconds / 3600) % 24, 'h'],
    [Math.floor(seconds / 60) % 60, 'm'],
    [seconds % 60, 's'],
  ];
  const largest = parts.findIndex(([count]) => count > 0);
  if (largest < 0) return '0s';
  const shown = parts.slice(largest, largest + 2).filter(([count]) => count > 0);
  return shown.map(([count, unit]) => `${count}${unit}`).join('');
}
