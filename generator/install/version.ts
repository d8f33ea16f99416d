import { createRequire } from 'node:module';

export const PACKAGE_VERSION = (createRequire(import.meta.url)('#package') as { version: string }).version;
