/** A string in ClickHouse's syntax. `/sql` takes no parameters, so values go in the statement. */
export function literal(text: string): string {
  return `'${text.replace(/[\\']/g, '\\$&').replaceAll('\0', '\\0')}'`;
}
