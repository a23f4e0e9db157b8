import "uplot/dist/uPlot.min.css";
import { useEffect, useRef, useState } from "react";
import UPlot from "uplot";
import type { Tally } from "../../api/types";
import { onThemeChange } from "../../shell/theme";
import { formatCompact, formatCount, formatDay, formatMinute } from "../../text/format";
import { Dot } from "../../ui/Badge";
import { series } from "./series";

const height = 148;

export function ActivityChart({ activity }: { activity: Tally[] }) {
  const host = useRef<HTMLDivElement>(null);
  const plot = useRef<UPlot>(null);
  const [pointedAt, setPointedAt] = useState<number>();

  useEffect(() => {
    const element = host.current as HTMLDivElement;
    const created = new UPlot(chartOptions(element, setPointedAt), stack([]), element);
    const resizing = new ResizeObserver(() => created.setSize({ width: element.clientWidth, height }));
    resizing.observe(element);
    const stopFollowingTheme = onThemeChange(() => created.redraw());
    plot.current = created;
    return () => {
      stopFollowingTheme();
      resizing.disconnect();
      created.destroy();
    };
  }, []);
  useEffect(() => plot.current?.setData(stack(activity)), [activity]);

  const tally = pointedAt === undefined ? undefined : activity[pointedAt];
  return (
    <div className="chart">
      <div ref={host} role="img" aria-label="Calls over time, by decision" style={{ height }} />
      {tally && <Readout tally={tally} onLeft={(pointedAt ?? 0) > activity.length / 2} />}
    </div>
  );
}

function Readout({ tally, onLeft }: { tally: Tally; onLeft: boolean }) {
  const start = new Date(tally.time);
  return (
    <div className="chart-readout small" data-left={onLeft}>
      <strong>
        {formatDay(start)}, {formatMinute(start)}
      </strong>
      {series.map(({ key, name, tone }) => (
        <span key={key} className="row">
          <Dot tone={tone} />
          <span className="grow muted">{name}</span>
          {formatCount(tally[key])}
        </span>
      ))}
    </div>
  );
}

/** uPlot does not stack, so each series is a running total, and the tallest is painted first. */
function stack(activity: Tally[]): UPlot.AlignedData {
  const totals = series.map((_, top) =>
    activity.map((tally) => series.slice(0, top + 1).reduce((sum, { key }) => sum + Number(tally[key]), 0)),
  );
  const edges = totals.map((row, top) => row.map((total, i) => (total === (totals[top - 1]?.[i] ?? 0) ? null : total)));
  return [activity.map(({ time }) => Date.parse(time) / 1000), ...edges.reverse()];
}

function chartOptions(host: HTMLElement, onPoint: (index: number | undefined) => void): UPlot.Options {
  // A canvas cannot read a token, so an element resolves it first.
  const colour = (token: string) => () => {
    host.style.color = `var(--${token})`;
    return getComputedStyle(host).color;
  };
  const axis = { stroke: colour("muted"), font: `11px ${getComputedStyle(host).fontFamily}`, ticks: { show: false } };
  const bars = UPlot.paths.bars?.({ size: [0.72, 28] });
  return {
    width: host.clientWidth,
    height,
    padding: [8, 14, 0, 0],
    legend: { show: false },
    cursor: { y: false, points: { show: false }, drag: { x: false, y: false } },
    hooks: { setCursor: [({ cursor }) => onPoint(cursor.idx ?? undefined)] },
    scales: {
      x: { range: ({ data: [times] }, min, max) => padded(min, max, times.length) },
      y: { range: (_, _min, max) => [0, Math.max(4, max * 1.05)] },
    },
    axes: [
      { ...axis, size: 26, space: 80, grid: { show: false }, values: (_, times) => times.map(tickLabel) },
      {
        ...axis,
        size: 38,
        incrs: [1, 2, 5]
          .flatMap((step) => Array.from({ length: 10 }, (_, power) => step * 10 ** power))
          .sort((a, b) => a - b),
        grid: { stroke: colour("line"), width: 1 },
        values: (_, counts) => counts.map(formatCompact),
      },
    ],
    series: [
      {},
      ...series
        .toReversed()
        .map(({ tone }) => ({ fill: colour(`${tone}-fill`), width: 0, paths: bars, points: { show: false } })),
    ],
  };
}

/** Leaves room for the outer halves of the first and last bars. */
function padded(min: number, max: number, bars: number): UPlot.Range.MinMax {
  const half = (max - min) / Math.max(1, bars - 1) / 2 || 30;
  return [min - half, max + half];
}

function tickLabel(seconds: number): string {
  const time = new Date(seconds * 1000);
  return time.getHours() === 0 && time.getMinutes() === 0 ? formatDay(time) : formatMinute(time);
}
