// Draws console.json, which holds the admin API's messages in protobuf's JSON mapping: 64-bit
// numbers are strings, and an optional field may be absent. Text enters the page only as text nodes.
'use strict';

const REFRESH_MS = 3000;
const FETCH_TIMEOUT_MS = 10000;
const MAX_ROWS = 50;
const HUES = 8;

/** The last state that the node sent. */
let view;

const byId = (id) => document.getElementById(id);

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children);
  return made;
}

const span = (className, text) => element('span', className, text);
const count = (value) => (value === undefined ? '?' : BigInt(value).toLocaleString('en'));
const time = (ms) => `${new Date(Number(ms)).toISOString().slice(0, 19).replace('T', ' ')} UTC`;

function size(bytes) {
  const units = ['B', 'KiB', 'MiB', 'GiB', 'TiB'];
  const power = Math.min(units.length - 1, Math.floor(Math.log2(Math.max(1, bytes)) / 10));
  return `${(bytes / 1024 ** power).toFixed(power ? 1 : 0)} ${units[power]}`;
}

function table(headings, items, toCells) {
  const row = (tag, cells) => element('tr', '', ...cells.map((cell) => element(tag, '', cell)));
  return element('table', '',
    element('thead', '', row('th', headings)),
    element('tbody', '', ...items.map((item) => row('td', toCells(item)))));
}

/** The items come worst first, since only the first are shown. */
function fillPanel(id, whenEmpty, headings, items, toCells) {
  const more = items.length - MAX_ROWS;
  byId(id).replaceChildren(
    items.length ? table(headings, items.slice(0, MAX_ROWS), toCells) : element('p', 'faint', whenEmpty),
    more > 0 ? element('p', 'faint', `And ${count(more)} more.`) : '');
}

function link(partition, className = '', text = partition.name) {
  const anchor = element('a', className, text);
  anchor.href = `#${partition.name}`;
  return anchor;
}

function toView(state) {
  const topics = state.topics.map(({topic, partitions}) => ({
    name: topic.name,
    partitions: partitions.map((status) => ({
      ...status,
      name: `${topic.name}/${status.partition}`,
      troubles: troublesOf(status),
    })),
  }));
  const partitions = topics.flatMap((topic) => topic.partitions);
  return {
    node: state.node,
    cluster: state.cluster,
    groups: state.consumers.groups,
    topics,
    partitions,
    replicas: partitions.flatMap((partition) => partition.replicas.map((replica) => ({...replica, partition}))),
    hues: new Map(state.cluster.nodes.map((node, index) => [node.name, `hue-${index % HUES}`])),
  };
}

/** As classes of the style sheet. */
function troublesOf({leader, replicas, compaction}) {
  return [
    !leader && 'leaderless',
    leader && replicas.some((replica) => !replica.inSync) && 'behind',
    (compaction.blockedBy.length > 0 || compaction.failure) && 'held',
    replicas.some((replica) => replica.damage) && 'damaged',
  ].filter(Boolean);
}

function drawSummary() {
  const {cluster} = view;
  const up = cluster.nodes.filter((node) => node.up).length;
  const tile = (label, value, tone) => element('li', '', element('b', tone, value), ` ${label}`);
  const trouble = (label, value, tone) => tile(label, count(value), value ? tone : 'good');
  byId('viewpoint').textContent = `Cluster ${cluster.clusterId}, seen from ${view.node} at ${time(Date.now())}`;
  byId('summary').replaceChildren(
    tile('nodes up', `${up} of ${cluster.nodes.length}`, up < cluster.nodes.length ? 'bad' : 'good'),
    tile('controller', cluster.controller || 'No', cluster.controller ? '' : 'bad'),
    tile(`partitions in ${count(cluster.topics)} ${cluster.topics === 1 ? 'topic' : 'topics'}`, count(cluster.partitions), ''),
    trouble('leaderless', cluster.leaderlessPartitions, 'bad'),
    trouble('under-replicated', cluster.underReplicatedPartitions, 'warn'),
    trouble('at risk', cluster.atRiskPartitions, 'warn'),
    trouble('held', cluster.heldPartitions, 'warn'),
    trouble('damaged', cluster.damagedPartitions, 'bad'));
}

function drawNodes() {
  byId('nodes').replaceChildren(table(['Node', 'State', 'Address', 'Leaders', 'Replicas', 'Out of sync'], view.cluster.nodes, (node) => [
    element('span', '', element('i', `cell ${view.hues.get(node.name)}`), node.name),
    node.up ? span('good', 'up') : span('bad', 'down'),
    node.address,
    count(node.leaders),
    count(node.replicas),
    count(view.replicas.filter((replica) => replica.node === node.name && !replica.inSync).length),
  ]));
}

function stateOf(replica) {
  if (replica.damage) return span('bad', 'damaged');
  if (replica.lag === undefined) return span('bad', 'no answer');
  if (replica.node === replica.partition.leader) return span('good', 'leads');
  return replica.inSync ? span('good', 'in sync') : span('warn', 'out of sync');
}

function drawLag() {
  // A node that is down would fill the table with replicas of which nothing is known.
  const lagging = view.replicas
    .filter((replica) => replica.lag > 0 || (replica.lag !== undefined && replica.partition.leader && !replica.inSync))
    .sort((one, other) => one.inSync - other.inSync || other.lag - one.lag);
  fillPanel('lag', 'No reachable replica is lagging.', ['Partition', 'Node', 'Records behind', 'State'], lagging,
    (replica) => [link(replica.partition), replica.node, count(replica.lag), stateOf(replica)]);
}

function drawGroups() {
  fillPanel('groups', 'No consumer groups on the reachable coordinators.', ['Group', 'Members', 'Partitions', 'Consumer lag'],
    [...view.groups].sort((one, other) => other.unknownLags - one.unknownLags || other.lag - one.lag),
    (group) => [group.name, count(group.members), count(group.partitions), group.unknownLags > 0 ? 'unknown' : count(group.lag)]);
}

function holdOf({blockedBy, failure}) {
  return [blockedBy.length > 0 && `Waits for ${blockedBy.join(', ')}.`, failure].filter(Boolean).join(' ');
}

function drawHolds() {
  const held = view.partitions
    .filter((partition) => partition.troubles.includes('held'))
    .sort((one, other) => other.compaction.dirtyBytes - one.compaction.dirtyBytes);
  fillPanel('holds', 'No compaction is held.', ['Partition', 'Cause', 'Due since', 'Not compacted'], held, (partition) => {
    const {blockedSinceMs, dirtyBytes} = partition.compaction;
    return [link(partition), span('warn', holdOf(partition.compaction)), blockedSinceMs ? time(blockedSinceMs) : '', size(dirtyBytes)];
  });
}

function findingOf({damage, repairBlocked, lastRepair}) {
  if (repairBlocked) return span('bad', `${damage} Cannot be repaired: ${repairBlocked}`);
  if (damage) return span('warn', `${damage} Being repaired.`);
  return lastRepair ? span('good', `Repaired at ${time(lastRepair.mendedAtMs)}: ${lastRepair.damage}`) : '';
}

function drawDamage() {
  const severity = (replica) => Boolean(replica.damage) + Boolean(replica.repairBlocked);
  const repairedAt = (replica) => replica.lastRepair?.mendedAtMs ?? 0;
  const found = view.replicas
    .filter((replica) => replica.damage || replica.lastRepair)
    .sort((one, other) => severity(other) - severity(one) || repairedAt(other) - repairedAt(one));
  fillPanel('damage', 'No damage has been found on any reachable replica.',
    ['Partition', 'Node', 'Finding'], found, (replica) => [link(replica.partition), replica.node, findingOf(replica)]);
}

const isSelected = (partition) => location.hash === `#${partition.name}`;

function cell(partition) {
  const classes = ['cell', view.hues.get(partition.leader), ...partition.troubles, isSelected(partition) && 'selected'];
  const anchor = link(partition, classes.filter(Boolean).join(' '), partition.partition);
  anchor.title = [`${partition.name}: ${partition.leader ? `led by ${partition.leader}` : 'no leader'}`,
    ...partition.troubles.filter((trouble) => trouble !== 'leaderless')].join(', ');
  return anchor;
}

function drawMap() {
  const wanted = byId('filter').value.trim().toLowerCase();
  const all = !byId('troubled').checked;
  const shown = view.topics
    .filter((topic) => topic.name.toLowerCase().includes(wanted))
    .map((topic) => ({...topic, partitions: topic.partitions.filter((p) => all || p.troubles.length > 0)}))
    .filter((topic) => topic.partitions.length > 0)
    .map((topic) => element('div', '', element('h3', '', topic.name), element('div', 'cells', ...topic.partitions.map(cell))));
  const none = element('p', 'faint', view.topics.length ? 'No partition matches.' : 'There are no topics.');
  byId('map').replaceChildren(...(shown.length ? shown : [none]));
}

function drawDetail() {
  const partition = view.partitions.find(isSelected);
  byId('detail').hidden = !partition;
  if (!partition) return;
  const replicas = view.replicas.filter((replica) => replica.partition === partition);
  byId('detail').replaceChildren(
    // An empty fragment would scroll to the top, and no partition has this name.
    link({name: '-'}, '', 'Close'),
    element('h2', '', partition.name),
    element('p', '',
      `Term ${count(partition.term)}. Offsets ${count(partition.startOffset)} to ${count(partition.endOffset)}, `,
      `${size(partition.bytes)}. Further failures tolerated: ${partition.failuresTolerated}. `,
      span('warn', holdOf(partition.compaction))),
    table(['Node', 'State', 'End offset', 'Records behind', 'Finding'], replicas,
      (replica) => [replica.node, stateOf(replica), count(replica.endOffset), count(replica.lag), findingOf(replica)]));
}

/** Keeps the keyboard's place, although the link that had it is replaced. */
function redraw(...parts) {
  if (!view) return;
  const focused = document.activeElement;
  const area = focused.closest('[id]');
  parts.forEach((draw) => draw());
  if (!focused.isConnected) {
    [...area.querySelectorAll('a')].find((anchor) => anchor.href === focused.href)?.focus({preventScroll: true});
  }
}

async function fetchState() {
  const response = await fetch('console.json', {signal: AbortSignal.timeout(FETCH_TIMEOUT_MS)}).catch(() => {
    throw new Error('This node is unreachable. Any other node has the same console.');
  });
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

async function refresh() {
  let problem = '';
  try {
    view = toView(await fetchState());
    redraw(drawSummary, drawNodes, drawLag, drawHolds, drawDamage, drawGroups, drawMap, drawDetail);
  } catch (failure) {
    problem = `${failure.message}${view ? ' The data below is stale.' : ''}`;
  }
  byId('problem').textContent = problem;
  byId('problem').hidden = !problem;
  document.querySelector('main').hidden = !view;
  document.querySelector('main').classList.toggle('stale', Boolean(problem));
}

/** Each refresh queries every node, so a hidden tab skips it. */
async function keepFresh() {
  if (!document.hidden || !view) await refresh();
  setTimeout(keepFresh, REFRESH_MS);
}

byId('filter').addEventListener('input', () => redraw(drawMap));
byId('troubled').addEventListener('change', () => redraw(drawMap));
addEventListener('hashchange', () => redraw(drawMap, drawDetail));
keepFresh();
