const whole = new Intl.NumberFormat();
const compact = new Intl.NumberFormat(undefined, { notation: "compact", maximumFractionDigits: 1 });
const clock = new Intl.DateTimeFormat(undefined, { timeStyle: "medium", hourCycle: "h23" });
const minute = new Intl.DateTimeFormat(undefined, { timeStyle: "short", hourCycle: "h23" });
const day = new Intl.DateTimeFormat(undefined, { month: "short", day: "numeric" });
const full = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "medium", hourCycle: "h23" });

export const formatCount = (count: number | bigint) => whole.format(count);
export const formatCompact = (count: number) => compact.format(count);
export const formatMinute = (time: Date) => minute.format(time);
export const formatDay = (time: Date) => day.format(time);
export const formatMoment = (time: string) => full.format(new Date(time));

/** The time of day, with the date unless it is today. */
export function formatRecent(time: string): string {
  const date = new Date(time);
  const today = date.toDateString() === new Date().toDateString();
  return today ? clock.format(date) : `${day.format(date)} ${minute.format(date)}`;
}

export function plural(count: number | bigint, noun: string): string {
  return `${formatCount(count)} ${noun}${Number(count) === 1 ? "" : "s"}`;
}

/** A length of time in its largest whole unit. */
export function formatSpan(milliseconds: number): string {
  const seconds = Math.max(0, Math.floor(milliseconds / 1000));
  if (seconds < 60) return `${seconds}s`;
  if (seconds < 3600) return `${Math.floor(seconds / 60)}m`;
  if (seconds < 86_400) return `${Math.floor(seconds / 3600)}h`;
  return `${Math.floor(seconds / 86_400)}d`;
}

export function formatCountdown(milliseconds: number): string {
  const seconds = Math.max(0, Math.ceil(milliseconds / 1000));
  const two = (part: number) => String(part % 60).padStart(2, "0");
  const minutes = Math.floor(seconds / 60);
  return minutes < 60 ? `${minutes}:${two(seconds)}` : `${Math.floor(minutes / 60)}:${two(minutes)}:${two(seconds)}`;
}

function scaled(value: bigint, units: string[]): string {
  const power = Math.min(Math.floor((value.toString().length - 1) / 3), units.length - 1);
  return `${Number((Number(value) / 1000 ** power).toFixed(1))} ${units[power]}`;
}

export const formatBytes = (bytes: bigint) => scaled(bytes, ["B", "kB", "MB", "GB", "TB"]);
export const formatMicroseconds = (microseconds: bigint) => scaled(microseconds, ["µs", "ms", "s"]);

export const capitalize = (text: string) => text.charAt(0).toUpperCase() + text.slice(1);

/** Makes a word of the vocabulary, such as tool_error, fit to start a label. */
export const humanize = (word: string) => capitalize(word.replaceAll("_", " "));
