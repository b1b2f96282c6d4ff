import { sum } from '../stats/sum.js';
import type { Survival } from '../survival/survival.js';
import { inBatches, type Sourced } from './batches.js';
import { byEpisode, type FileRecord } from './events/grouping.js';
import { Spool } from './events/spool.js';
import type { ImportFile } from './files.js';
import type { Report, ReportLine } from './problem.js';
import { readText, type Text } from './reading/text.js';
import { Checkouts } from './repository/checkouts.js';
import { checksOf, type EarlierChecks } from './repository/checks.js';
import type { Git } from './repository/git.js';
import { Persistence } from './repository/persistence.js';
import { Copies } from './turns/copies.js';
import { toEpisode } from './turns/episode.js';
import type { EditedFile, Turn } from './turns/turn.js';

export interface ImportOptions {
  report: Report;
  /** The share of the work that is done, from 0 to 1. */
  onProgress?: (share: number) => void;
  /** The pipeline's policies by name. An inference of any other is reported. */
  policies?: ReadonlyMap<string, unknown>;
  /** The repository in which edit persistence is measured. */
  git?: Git;
  earlierChecks?: EarlierChecks;
}

/** One reading of some files, as batches of events to be posted in order. */
export class Import {
  /** Each turn's change to a file counts once, and is `measured` if the repository could judge it. */
  readonly changes = { all: 0, measured: 0 };

  private readonly totalBytes: number;
  private doneBytes = 0;

  constructor(
    private readonly files: ImportFile[],
    private readonly options: ImportOptions,
  ) {
    // Every file is gone through twice: transcripts are read again, and events wait to be grouped.
    this.totalBytes = 2 * sum(files.map(({ bytes }) => bytes));
  }

  async *batches(): AsyncGenerator<Sourced[]> {
    yield* inBatches(this.transcripts(), this.options.report);
    yield* inBatches(this.events(), this.options.report);
  }

  /** The first reading learns what concerns all the files, so that the second holds only one. */
  private async *transcripts(): AsyncGenerator<Sourced> {
    const { git, report, earlierChecks = new Map() } = this.options;
    const copies = new Copies();
    const checkouts = new Checkouts();
    for await (const { file, turns } of this.readTurns(() => undefined)) {
      for (const turn of turns) {
        copies.note(turn, file);
        if (git) for (const edited of turn.files.values()) checkouts.note(edited);
      }
    }

    const persistence = git && (await Persistence.prepare(git, checkouts));
    const now = Date.now();
    for await (const { file, turns } of this.readTurns(report)) {
      const own = turns.filter((turn) => copies.isChosen(turn, file));
      const measured = (await persistence?.measure(own)) ?? new Map<EditedFile, Survival>();
      this.changes.all += sum(own.map(({ files }) => files.size));
      this.changes.measured += measured.size;
      for (const turn of own) {
        const events = toEpisode(turn, checksOf(turn, measured, earlierChecks, now));
        for (const event of events) yield { event, file, line: null };
      }
    }
  }

  private async *readTurns(report: Report): AsyncGenerator<{ file: string; turns: Turn[] }> {
    for (const { path: file, format } of this.files) {
      if (!('readTurns' in format)) continue;
      const groups = format.readTurns(this.read(file), within(file, report), file);
      for await (const turns of groups) yield { file, turns };
    }
  }

  private async *events(): AsyncGenerator<Sourced> {
    const { report, policies } = this.options;
    const spool = new Spool<FileRecord>(({ head }) => head.conversation_id);
    try {
      let records = 0;
      for (const { path: file, format } of this.files) {
        if (!('readEvents' in format)) continue;
        const reading = { report: within(file, report), policies };
        for await (const record of format.readEvents(this.read(file), reading)) {
          await spool.add({ ...record, file });
          records++;
        }
      }
      const bytesEach = Math.max(0, this.totalBytes - this.doneBytes) / records;
      for await (const conversation of spool.groups()) {
        yield* byEpisode(conversation, report);
        this.advance(conversation.length * bytesEach);
      }
    } finally {
      await spool.close();
    }
  }

  private read(file: string): Text {
    return readText(file, (bytes) => this.advance(bytes));
  }

  private advance(bytes: number): void {
    this.doneBytes += bytes;
    this.options.onProgress?.(Math.min(1, this.doneBytes / this.totalBytes));
  }
}

function within(file: string, report: Report): ReportLine {
  return (line, message) => report({ file, line, message });
}
