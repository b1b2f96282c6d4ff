import { ActionIcon, Button, Group, Text } from '@mantine/core';
import { useComputedColorScheme, useMantineColorScheme } from '@mantine/core';
import { useDidUpdate, useDocumentTitle } from '@mantine/hooks';
import { Database, Gauge, GitCommitVertical, List, Moon, Scale, Sun, Users } from 'lucide-react';
import { useRef, type ReactNode } from 'react';
import { Checkpoints } from './checkpoints/checkpoints.js';
import { Episodes } from './episodes/episodes.js';
import { useSession } from './key.js';
import { useStatus } from './live.js';
import { hrefOf, useLocation, type PageName } from './location.js';
import { Overview } from './overview/overview.js';
import { Page } from './parts/layout.js';
import { Tag } from './parts/marks.js';
import { Boundary, Empty } from './parts/states.js';
import { Rewards } from './rewards/rewards.js';
import { Scopes } from './scopes/scopes.js';
import { SignIn, SignOut } from './sign-in.js';
import { Sql } from './sql/sql.js';

const PAGES = [
  { name: 'overview', title: 'Overview', Icon: Gauge, View: Overview },
  { name: 'checkpoints', title: 'Checkpoints', Icon: GitCommitVertical, View: Checkpoints },
  { name: 'episodes', title: 'Episodes', Icon: List, View: Episodes },
  { name: 'rewards', title: 'Rewards', Icon: Scale, View: Rewards },
  { name: 'scopes', title: 'Scopes', Icon: Users, View: Scopes },
  { name: 'sql', title: 'SQL', Icon: Database, View: Sql },
] satisfies ({ name: PageName } & Record<string, unknown>)[];

export function App(): ReactNode {
  const { page, params } = useLocation();
  const current = PAGES.find(({ name }) => name === page);
  const { isRefused } = useSession();
  const main = useRef<HTMLElement>(null);
  useDocumentTitle(`${current?.title ?? 'No such page'} · onpolicy`);
  // No document is loaded, so a keyboard or a screen reader would otherwise stay where it was.
  useDidUpdate(() => {
    main.current?.focus({ preventScroll: true });
    scrollTo(0, 0);
  }, [page, params.episode, params.scope, params.adapter]);

  return (
    <>
      <header className="bar">
        <Button className="skip" onClick={() => main.current?.focus()}>
          Skip to the content
        </Button>
        <Group gap="xs">
          <img src="console/icon.svg" alt="" width={24} height={24} />
          <Text fw={650}>onpolicy</Text>
        </Group>
        <nav aria-label="Pages" data-tone="accent">
          {PAGES.map(({ name, title, Icon }) => (
            <a
              key={name}
              href={hrefOf(name, { policy: params.policy })}
              aria-current={name === page ? 'page' : undefined}
            >
              <Icon size={16} />
              {title}
            </a>
          ))}
        </nav>
        <Group gap="sm" ml="auto">
          {!isRefused && <Connection />}
          <SignOut />
          <ThemeSwitch />
        </Group>
      </header>
      <main ref={main} tabIndex={-1}>
        <Boundary key={page}>
          {isRefused ? <SignIn /> : current ? <current.View params={params} /> : <NoSuchPage />}
        </Boundary>
      </main>
      <Text component="footer" size="xs" c="dimmed" ta="center" pb="md">
        Times are in UTC · <a href="openapi.json">API</a> ·{' '}
        <a href="console/licenses.txt">Licences</a>
      </Text>
    </>
  );
}

function Connection(): ReactNode {
  const { error, data } = useStatus();
  return (
    <span role="status">
      {error ? <Tag tone="bad">Disconnected</Tag> : data && <Tag tone="good">Live</Tag>}
    </span>
  );
}

function ThemeSwitch(): ReactNode {
  const { setColorScheme } = useMantineColorScheme();
  const other = useComputedColorScheme() === 'dark' ? 'light' : 'dark';
  return (
    <ActionIcon
      variant="default"
      size="lg"
      aria-label={`Use the ${other} theme`}
      onClick={() => setColorScheme(other)}
    >
      {other === 'dark' ? <Moon size={16} /> : <Sun size={16} />}
    </ActionIcon>
  );
}

function NoSuchPage(): ReactNode {
  return (
    <Page title="No such page">
      <Empty>
        The console has no page at this link. <a href={hrefOf('overview')}>Go to the overview</a>.
      </Empty>
    </Page>
  );
}
