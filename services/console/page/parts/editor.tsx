import { autocompletion } from '@codemirror/autocomplete';
import { defaultKeymap, history, historyKeymap } from '@codemirror/commands';
import { HighlightStyle, syntaxHighlighting } from '@codemirror/language';
import { Compartment, type Extension } from '@codemirror/state';
import { EditorView, keymap } from '@codemirror/view';
import { tags } from '@lezer/highlight';
import { useEffect, useEffectEvent, useRef, type ReactNode } from 'react';
import { STYLE_NONCE } from '../theme.js';

const COLORS = HighlightStyle.define([
  { tag: [tags.keyword, tags.propertyName], color: 'var(--accent)' },
  { tag: tags.string, color: 'var(--good)' },
  { tag: [tags.number, tags.bool, tags.null], color: 'var(--warn)' },
  { tag: tags.comment, color: 'var(--quiet)' },
]);

const languageSlot = new Compartment();

interface EditorProps {
  label: string;
  language: Extension;
  value: string;
  onChange: (value: string) => void;
  /** On Ctrl+Enter, or ⌘+Enter. The last keys may not have reached `value` yet. */
  onSubmit: (value: string) => void;
}

/** Tab is not bound, so it leaves the editor as it leaves any field. */
export function Editor({ label, language, value, onChange, onSubmit }: EditorProps): ReactNode {
  const parent = useRef<HTMLDivElement>(null);
  const view = useRef<EditorView>(null);
  const changed = useEffectEvent(onChange);
  const submit = useEffectEvent(({ state }: EditorView) => {
    onSubmit(state.doc.toString());
    return true;
  });

  useEffect(() => {
    const editor = new EditorView({
      parent: parent.current!,
      extensions: [
        keymap.of([
          { key: 'Mod-Enter', run: (view) => submit(view) },
          ...defaultKeymap,
          ...historyKeymap,
        ]),
        history(),
        autocompletion(),
        syntaxHighlighting(COLORS),
        languageSlot.of([]),
        EditorView.lineWrapping,
        EditorView.cspNonce.of(STYLE_NONCE),
        EditorView.contentAttributes.of({ 'aria-label': label, tabindex: '0' }),
        EditorView.updateListener.of(({ docChanged, state }) => {
          if (docChanged) changed(state.doc.toString());
        }),
      ],
    });
    view.current = editor;
    return () => editor.destroy();
  }, [label]);

  useEffect(() => {
    view.current!.dispatch({ effects: languageSlot.reconfigure(language) });
  }, [label, language]);

  useEffect(() => {
    const { doc } = view.current!.state;
    if (doc.toString() === value) return;
    view.current!.dispatch({ changes: { from: 0, to: doc.length, insert: value } });
  }, [label, value]);

  return <div className="editor" ref={parent} />;
}
