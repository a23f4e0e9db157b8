const byteOrderMark = "\ufeff";

/** The editor works on plain lines. */
export function toEditorText(file: string): string {
  return file.replace(/^\ufeff/, "").replace(/\r\n?/g, "\n");
}

/** Gives edited text the byte order mark and line ends of the file that it came from. */
export function toFileText(text: string, original: string): string {
  if (text === toEditorText(original)) return original;
  const lines = /^[^\n]*\r\n/.test(original) ? text.replaceAll("\n", "\r\n") : text;
  return original.startsWith(byteOrderMark) ? byteOrderMark + lines : lines;
}
