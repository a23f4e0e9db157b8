import { visible } from "./visible";

function cell(value: string | bigint): string {
  if (typeof value === "bigint") return value.toString();
  const text = visible(value);
  // A spreadsheet runs a cell that starts like a formula, quoted or not.
  const inert = /^\s*[=+\-@＝＋－＠]/.test(text) ? `'${text}` : text;
  return `"${inert.replaceAll('"', '""')}"`;
}

export function toCsv(rows: (string | bigint)[][]): string {
  return rows.map((row) => `${row.map(cell).join(",")}\r\n`).join("");
}

/** Hands a CSV file to the browser's downloads. */
export function downloadCsv(name: string, parts: BlobPart[]): void {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob(parts, { type: "text/csv" }));
  link.download = `agentgate-${name}.csv`;
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}
