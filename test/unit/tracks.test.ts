import { expect, test } from 'vitest';
import { mayMoveTogether, trackOf } from '../../webhook/argo/tracks.js';

const REPOSITORY = 'https://git.example.com/shop/web';
const git = (targetRevision?: string, repoURL = REPOSITORY) => trackOf({ repoURL, targetRevision });
const chart = (targetRevision: string, name = 'web') =>
  trackOf({ repoURL: 'https://charts.example.com', chart: name, targetRevision });

test.for([
  'https://git.example.com/shop/web.git',
  'https://git.example.com/shop/web/',
  'https://git.example.com:443/Shop/Web.git/',
  'https://deploy@git.example.com/shop/web',
  'git@git.example.com:shop/web.git',
  'git@git.example.com:/shop/web.git',
  'ssh://git@git.example.com:22/shop/web.git',
])('%s is the same track as its plain address', (address) => {
  expect(git('main', address)).toEqual(git('main'));
});

test('a ref is the same track however it is spelt', () => {
  expect(git('refs/heads/main')).toEqual(git('main'));
  expect(git('')).toEqual(git('HEAD'));
  expect(git()).toEqual(git('HEAD'));
});

test('other refs, repositories, ports and charts are other tracks', () => {
  const tracks = [
    git('main'),
    git('Main'),
    git('main', 'https://git.example.com/blog/web'),
    git('main', 'https://git.example.com:8443/shop/web'),
    git('main', 'https://git.example.com:9443/shop/web'),
    chart('1.*'),
    chart('1.*', 'api'),
  ];
  expect(new Set(tracks.map(({ id }) => id)).size).toBe(tracks.length);
});

test.for(['1.*', '1.x', '^1.2.0', '~1.2', '>=1.0.0 <2.0.0', '1.0.0 - 2.0.0', '1.0.0||2.0.0', '!=1.0.1'])(
  'the range %s may move with a version of its chart, and of no other',
  (range) => {
    expect(mayMoveTogether(chart(range), chart('1.2.3'))).toBe(true);
    expect(mayMoveTogether(chart(range), chart('1.2.3', 'api'))).toBe(false);
  },
);

test('HEAD may move with any branch, and a branch with itself under another address', () => {
  expect(mayMoveTogether(git('HEAD'), git('main'))).toBe(true);
  expect(mayMoveTogether(git('main'), git('HEAD'))).toBe(true);
  expect(mayMoveTogether(git('main'), git('main', 'ssh://git@ssh.example.com:7999/shop/web.git'))).toBe(true);
  expect(mayMoveTogether(git('main'), git('next'))).toBe(false);
  expect(mayMoveTogether(git('HEAD'), git('HEAD', 'https://git.example.com/shop/api'))).toBe(false);
});
