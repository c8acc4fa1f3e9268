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
  tests: TestRow[];
  sources: Source[];
  survivors: { file: string; line: number; function: string; change: string; reached: boolean }[] | null;
  findings: { kind: string; service: string; message: string; is_accepted: boolean }[];
  suspects: { component: string; service: string; probability: number; evidence: string[] }[];
  plots: { name: string; image: string }[];
  history: Version[];
  services: Service[] | null;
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
  results: { result: string; before: string; after: string }[];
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
  unwrap: boolean;
  standing: Standing | null;
  expected: {
    way: string | null;
    value: Written;
    tolerance: number | null;
    rejected: boolean;
    literal: Arg | null;
  } | null;
}

interface PathEvent {
  type: "path";
  decisions: string;
  condition: string;
  inputs: Record<string, unknown>;
  outcome: string;
  confirmed: boolean;
  result: string | null;
  reason: string | null;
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
  events: (PathEvent | StepEvent | { type: "other" })[];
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
