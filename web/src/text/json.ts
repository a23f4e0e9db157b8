/**
 * Indents JSON without parsing it, so large numbers and the order of members
 * are shown as they were sent, and text that was cut short is still shown.
 */
export function indentJson(source: string): string {
  let depth = 0;
  const newline = () => `\n${"  ".repeat(depth)}`;
  return source.replace(/"[^"\\]*(?:\\.[^"\\]*)*"?|\{\s*\}|\[\s*\]|[{}[\],:]|\s+/g, (token) => {
    switch (token) {
      case "{":
      case "[":
        depth++;
        return token + newline();
      case "}":
      case "]":
        depth = Math.max(0, depth - 1);
        return newline() + token;
      case ",":
        return token + newline();
      case ":":
        return ": ";
      default:
        return token.trim() ? token : "";
    }
  });
}
