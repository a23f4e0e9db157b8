import { useNow } from "../hooks/useNow";
import { formatMoment, formatSpan } from "../text/format";

/** How long ago a time was, or how soon it is. */
export function Relative({ time }: { time: string }) {
  const ahead = Date.parse(time) - useNow();
  if (Number.isNaN(ahead)) return null;
  return (
    <time dateTime={time} title={formatMoment(time)}>
      {ahead > 0 ? `in ${formatSpan(ahead)}` : ahead > -5000 ? "just now" : `${formatSpan(-ahead)} ago`}
    </time>
  );
}
