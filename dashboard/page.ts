import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import express, { Router } from 'express';

const LIBRARIES = ['preact', 'preact/hooks', 'preact/jsx-runtime'];

const resolve = (specifier: string) => fileURLToPath(import.meta.resolve(specifier));

/** Lets the browser load the compiler's output as it is, with no bundler. */
export const IMPORT_MAP = JSON.stringify({
  imports: Object.fromEntries(LIBRARIES.map((name) => [name, `/libraries/${name}.js`])),
});

const HTML = `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="color-scheme" content="light dark">
<title>Wavegate</title>
<link rel="icon" href="/icon.svg">
<link rel="stylesheet" href="/theme.css">
<link rel="stylesheet" href="/layout.css">
<script type="importmap">${IMPORT_MAP}</script>
<script type="module" src="/main.js"></script>
<body></body>
</html>
`;

/** Serves the page and its files. They hold nothing from the cluster, so they need no token. */
export function page(): Router {
  const router = Router().get('/', (_request, response) => void response.type('html').send(HTML));
  for (const name of LIBRARIES) {
    // npx and version managers install under folders whose names start with a dot.
    router.get(`/libraries/${name}.js`, (_request, response) =>
      response.sendFile(resolve(name), { dotfiles: 'allow' }),
    );
  }
  return router.use(
    express.static(fileURLToPath(new URL('browser', import.meta.url))),
    express.static(join(dirname(resolve('#package')), 'dashboard', 'static')),
  );
}
