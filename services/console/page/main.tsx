import '@mantine/core/styles.css';
import './styles.css';
import { MantineProvider } from '@mantine/core';
import { QueryClient, QueryClientProvider } from '@tanstack/react-query';
import { createRoot } from 'react-dom/client';
import { App } from './app.js';
import { colors, STYLE_NONCE, theme } from './theme.js';

// A gateway on this machine answers while the browser is offline. The next poll is the retry.
const queries = new QueryClient({
  defaultOptions: {
    queries: { networkMode: 'always', retry: false },
    mutations: { networkMode: 'always' },
  },
});

createRoot(document.getElementById('console')!).render(
  <MantineProvider
    theme={theme}
    cssVariablesResolver={colors}
    defaultColorScheme="auto"
    getStyleNonce={() => STYLE_NONCE}
  >
    <QueryClientProvider client={queries}>
      <App />
    </QueryClientProvider>
  </MantineProvider>,
);
