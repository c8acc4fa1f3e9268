// What `page/data.rs` and `operation/mod.rs` serialize.

type Standing = "unknown" | "intermediate" | "pending" | "weak_accept" | "strong_accept" | "specified";
type Child = Node | string | number | false | null | undefined | Child[];
type Counts = Record<string, number>;

interface Data {
  date: string;
  packages: Package[];
}

interface Package {
  name: string;
  version: string;
  spec: {
    implementations: { name: string }[];
    interfaces: { name: string; sets: string[] }[];
    header?: { version?: string };
  };
  stamp: string;
  tests: TestRow[];
  groups: Group[];
  sources: Source[];
  survivors: { file: string; line: number; function: string; change: string; reached: boolean }[] | null;
  findings: { kind: string; service: string; message: string; is_accepted: boolean }[];
  suspects: { component: string; service: string; probability: number; evidence: string[] }[];
  plots: { name: string; image: string }[];
  history: Version[];
  services: Service[];
  offers: Offer[];
}

interface TestRow {
  id: string;
  title: string;
  set: string;
  group: string | null;
  state: "holds" | "fails" | "stale" | "not_run";
  output: string | null;
  described: Described | null;
}

interface Described {
  service: string;
  purpose: string;
  standing: Standing;
  is_waiting: boolean;
  rejected: string | null;
  pre: string[];
  specification: string | null;
  implementation: string | null;
  statements: string[];
  checks: Check[];
  main_check: string | null;
  is_firm: boolean;
  seen: string;
  operation: Operation | null;
}

interface Check {
  name: string;
  expression: string;
  standing: Standing;
  expected: string;
  actual: string | null;
  differs: boolean;
  error: number | null;
  diff: DiffLine[];
}

interface DiffLine {
  sign: string;
  parts: string[];
}

interface Group {
  name: string;
  title: string;
  lines: [string, string][];
  with: string[];
  tests: string[];
}

interface Source {
  path: string;
  text: string;
  counts: Counts;
}

interface Version {
  implementation: string;
  implementation_version: string;
  date: string;
  passed: number;
  failed: number;
  largest_error: number | null;
  changes: Change[];
  failures: string[];
  is_rival: boolean;
}

interface Change {
  test: string;
  before: string | null;
  after: string | null;
  results: { result: string }[];
  diffs: DiffLine[][];
  output: string | null;
}

interface Service {
  id: string;
  component: string;
  path: string;
  line: number;
  last_line: number;
  tests: number;
  states: boolean[];
  edges: Edge[];
  facts: Fact[];
}

interface Edge {
  from: number;
  to: number;
  call: string;
  component: string;
  is_external: boolean;
  is_recorded: boolean;
  is_covered: boolean;
}

type Fact =
  | { type: "service"; calls: number }
  | { type: "interaction"; learned: string | null }
  | { type: "invariant"; caller: string | null; text: string; calls: number }
  | { type: "coverage"; criterion: string; covered: string[]; untested: string[]; unreached: string[] };

interface Moment {
  statement: string;
  value: string;
  expected: string | null;
  variables: [string, string][];
  functions: { path: string; line: number; last_line: number; counts: Counts }[];
}

interface Offer {
  label: string;
  component: string;
  call: Call;
  params: [string, string][];
  receiver: string | null;
  result: string;
}

interface Operation {
  id: string | null;
  revision: string | null;
  name: string;
  set: string;
  group: string | null;
  pre: string[];
  specification: string | null;
  rejected: string | null;
  generated: object | null;
  calls: Call[];
}

interface Call {
  kind: "Constructor" | "MethodCall" | "FunctionCall" | "Expression";
  name: string;
  function: string | null;
  target: string | null;
  args: Arg[];
  code: Code | null;
  result: Outcome;
  /** The label of the offer that it was made from. Only the page has this. */
  offer?: string;
}

interface Code {
  rust: string;
  args: Arg[];
}
interface Written {
  text: string;
  quoted: boolean;
}
interface Arg {
  source: string | null;
  code: Code | null;
  value: Written;
  type: string | null;
}

interface Outcome {
  name: string | null;
  type: string | null;
  /** The name while it is typed. Only the page has this. */
  naming?: string;
  unwrap: boolean;
  standing: Standing | null;
  expected: {
    way: string | null;
    value: Written;
    /** A text while it is typed. */
    tolerance: number | string | null;
    rejected: boolean;
    literal: Arg | null;
  } | null;
}

interface Mistake {
  field: string;
  cause: string;
  help: string;
}

interface Draft {
  /** What was stored when the editing began. */
  base: Operation;
  operation: Operation;
  mistake?: Mistake;
}

interface Solved {
  decisions: string;
  condition: string;
  outcome: string;
  result: string | null;
  reason: string | null;
  input: string[];
  operation: Operation | null;
}

/** A correction or a rejection that is being typed. */
interface Ruling {
  verb: "correct" | "reject";
  result: string;
  text: string;
  error?: string;
}

/** All that a person has chosen, typed or asked for in one package. It is plain data, so it outlasts a reload. */
interface Work {
  search: string;
  place: string;
  editorView: string;
  ticked: Record<string, boolean>;
  /** These four are by the key of their widget. */
  open: Record<string, boolean>;
  lengths: Record<string, number>;
  steps: Record<string, number>;
  choices: Record<string, string>;
  /** These three are by the id of their test. A new operation has the empty one. */
  rulings: Record<string, Ruling>;
  drafts: Record<string, Draft>;
  moments: Record<string, { stamp: string; all: Moment[] }>;
  /** By service. */
  paths: Record<string, { text: string; stamp?: string; solved?: Solved[]; steps?: StepEvent[] }>;
}

interface StepEvent {
  type: "step";
  place: string;
  name: string;
  value: string;
}

interface Answer<T> {
  status: number;
  text: string;
  events: (StepEvent | { type: "warning" | "error" | "other" })[];
  value: T;
}

interface GraphNode {
  id: string;
  width: number;
  height: number;
}
interface GraphLink {
  from: string;
  to: string;
  label: string;
  kind: string;
  title: string;
}
