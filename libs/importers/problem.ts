/** Something that could not be imported. The rest of the import goes on. */
export interface Problem {
  file: string;
  /** Counted from 1; null when it concerns the whole file. */
  line: number | null;
  message: string;
}

export type Report = (problem: Problem) => void;

/** As `Report`, within one file. */
export type ReportLine = (line: number, message: string) => void;
