import { Button, CopyButton, Text } from '@mantine/core';
import { Copy } from 'lucide-react';
import type { ReactNode } from 'react';
import { useSession } from '../key.js';
import { Panel, Verbatim } from '../parts/layout.js';

/** The policy `tab` always exists. */
const EVENTS = [
  { type: 'inference', id: '1', policy: 'tab', checkpoint: 'base' },
  { type: 'suggestion', id: '2', outcome: 'accepted' },
  { type: 'close', id: '3' },
].map((event) => JSON.stringify({ ...event, conversation_id: 'c', episode_id: 'e' }));

export function FirstEvent(): ReactNode {
  const url = new URL('v1/events', location.href).href;
  const header = useSession().key === null ? '' : ' -H "Authorization: Bearer $ONPOLICY_KEY"';
  const command = `curl ${url}${header} --data-binary '\n${EVENTS.join('\n')}'`;
  const copy = (
    <CopyButton value={command}>
      {({ copied, copy }) => (
        <Button size="xs" leftSection={<Copy size={14} />} onClick={copy}>
          {copied ? 'Copied' : 'Copy the command'}
        </Button>
      )}
    </CopyButton>
  );
  return (
    // Browsers lend their clipboard only to a page on this machine or under TLS.
    <Panel title="Send your first event" aside={isSecureContext && copy}>
      <Text size="sm">
        No episode has arrived yet. This reports one completion that a user accepted, and its reward
        then shows here.
      </Text>
      <Verbatim label="Command">{command}</Verbatim>
      <Text size="sm">
        To connect a product, point its OpenAI client at{' '}
        <code>{new URL('v1', location.href).href}</code>, or use the SDK or OpenTelemetry.{' '}
        <code>onpolicy import PATH</code> reads an agent&apos;s transcripts, and{' '}
        <code>onpolicy demo</code> shows the whole loop with simulated users.
      </Text>
    </Panel>
  );
}
