/** One line of `onpolicy doctor`. Where something is wrong, the message says what to mend. */
export interface Finding {
  level: 'ok' | 'warning' | 'error';
  /** What was checked, such as `topic onpolicy.usage`. */
  subject: string;
  message: string;
}
