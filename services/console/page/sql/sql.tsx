import { sql as sqlLanguage, SQLDialect, StandardSQL } from '@codemirror/lang-sql';
import { Button, Group } from '@mantine/core';
import { Play } from 'lucide-react';
import { useMemo, type ReactNode } from 'react';
import { EXAMPLES, VIEW_COLUMNS } from '../../../../libs/console/queries.js';
import { rows } from '../gateway.js';
import { useOnce } from '../live.js';
import { go, hrefOf, type Params } from '../location.js';
import { useDraft } from '../parts/draft.js';
import { Editor } from '../parts/editor.js';
import { Note, Page, Panel } from '../parts/layout.js';
import { useRuns } from '../parts/runs.js';
import { Empty } from '../parts/states.js';
import { ResultPanel } from './result.js';

const CLICKHOUSE = SQLDialect.define({
  ...StandardSQL.spec,
  backslashEscapes: true,
  identifierQuotes: '`"',
});

export function Sql({ params: { query, policy } }: { params: Params }): ReactNode {
  const [draft, setDraft] = useDraft(query ?? Object.values(EXAMPLES)[0]!);
  const views = useOnce(['views'], (signal) =>
    rows<{ view: string; columns: string[] }>(VIEW_COLUMNS, signal),
  ).data;
  const language = useMemo(() => {
    const schema = Object.fromEntries(views?.map(({ view, columns }) => [view, columns]) ?? []);
    return sqlLanguage({
      dialect: CLICKHOUSE,
      schema,
      defaultTable: 'episodes',
      upperCaseKeywords: true,
    });
  }, [views]);
  const { isAsked, ask } = useRuns('sql', query);
  const run = (text: string): void => {
    ask(text);
    go('sql', { policy, query: text });
  };
  return (
    <Page title="SQL">
      <Panel title="Query" note="One ClickHouse statement that reads. Ctrl+Space completes a name.">
        <Editor
          label="Query"
          language={language}
          value={draft}
          onChange={setDraft}
          onSubmit={run}
        />
        <Group justify="space-between" gap="xs">
          <Group gap="sm">
            <Button
              leftSection={<Play size={14} />}
              onClick={() => run(draft)}
              disabled={draft.trim() === ''}
            >
              Run
            </Button>
            <Note>Ctrl+Enter, or ⌘+Enter</Note>
          </Group>
          <Group gap={6} role="group" aria-label="Examples">
            {Object.entries(EXAMPLES).map(([title, example]) => (
              <Button
                key={title}
                component="a"
                href={hrefOf('sql', { policy, query: example })}
                onClick={() => ask(example)}
                size="compact-sm"
                variant="default"
                fw={400}
              >
                {title}
              </Button>
            ))}
          </Group>
        </Group>
      </Panel>
      {query === undefined || !isAsked ? (
        <Panel title="Result">
          <Empty>
            {query
              ? 'Read the query from this link, then run it.'
              : 'Run a query, or choose an example.'}
          </Empty>
        </Panel>
      ) : (
        <ResultPanel key={query} query={query} />
      )}
    </Page>
  );
}
