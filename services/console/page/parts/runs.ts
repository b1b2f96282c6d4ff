import { useQueryClient } from '@tanstack/react-query';
import { useState } from 'react';

interface Runs {
  /** Whether what the link holds was asked for on this page. */
  isAsked: boolean;
  /** Called as the link is changed to hold `wanted`. */
  ask: (wanted: string) => void;
}

/**
 * Anyone can write a link, so the work that one holds waits until the reader asks for it. Each
 * asking gets a new answer, in place of any that `useOnce` keeps under `kind`.
 */
export function useRuns(kind: string, linked: string | undefined): Runs {
  const [asked, setAsked] = useState(new Set<string | undefined>());
  const queries = useQueryClient();
  return {
    isAsked: asked.has(linked),
    ask(wanted) {
      setAsked(new Set(asked).add(wanted));
      const type = wanted === linked ? 'all' : 'inactive';
      void queries.resetQueries({ queryKey: ['once', kind], type });
    },
  };
}
