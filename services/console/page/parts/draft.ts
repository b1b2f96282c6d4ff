import { useState } from 'react';

/** What is being typed. It starts again from `saved` when that changes, as it does on Back. */
export function useDraft(saved: string): [string, (text: string) => void] {
  const [draft, setDraft] = useState({ saved, text: saved });
  if (draft.saved !== saved) setDraft({ saved, text: saved });
  return [draft.text, (text) => setDraft({ saved, text })];
}
