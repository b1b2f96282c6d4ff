import { createTheme, type CSSVariablesResolver } from '@mantine/core';

/** The page's security policy takes no style sheet from a script without it. */
export const STYLE_NONCE = document.querySelector('script')?.nonce ?? '';

// Where the dialogs' scroll lock looks for it.
Object.assign(globalThis, { __webpack_nonce__: STYLE_NONCE });

export const theme = createTheme({
  primaryColor: 'indigo',
  primaryShade: 8,
  colors: {
    dark: [
      '#e3e6ec',
      '#c3c9d4',
      '#a3abba',
      '#6b7385',
      '#3b4250',
      '#2e333e',
      '#232730',
      '#1a1d24',
      '#15171d',
      '#111318',
    ],
  },
  defaultRadius: 'md',
  respectReducedMotion: true,
  fontFamily: 'Inter, system-ui, -apple-system, "Segoe UI", Roboto, sans-serif',
  headings: {
    fontWeight: '600',
    sizes: { h1: { fontSize: '1.4rem' }, h2: { fontSize: '1rem' }, h3: { fontSize: '0.875rem' } },
  },
});

/** The library's own greys and link colours fall short of WCAG's contrast. */
export const colors: CSSVariablesResolver = () => {
  const text = {
    '--mantine-color-body': 'var(--surface)',
    '--mantine-color-text': 'var(--ink)',
    '--mantine-color-dimmed': 'var(--quiet)',
    '--mantine-color-placeholder': 'var(--quiet)',
    '--mantine-color-anchor': 'var(--accent)',
    '--mantine-color-error': 'var(--bad)',
  };
  return { variables: {}, light: text, dark: text };
};
