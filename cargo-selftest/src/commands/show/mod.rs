//! `cargo selftest show`: the models, and what each criterion covers and lacks.

mod branches;
mod picture;
mod remote;
mod text;

use selftest_base::criteria::Criteria;
use selftest_base::exit::{Error, Result, Status};
use selftest_base::files;
use selftest_cases::executor::Executor;
use selftest_cases::feature::Features;
use selftest_cases::suite::rename::is_called;
use selftest_cases::suite::{self, Suite, Test};
use selftest_events::{Event, Fact, Reporter, Survivor};
use selftest_host::probe::ProbeContext;
use selftest_host::workspace::Workspace;
use selftest_source::index::{Function, Survey};
use selftest_workflow::archive::{self, Recording};
use selftest_workflow::facts;
use selftest_workflow::project::{self, Project, Prover, Replay};
use selftest_workflow::recorder::Recorder;
use selftest_workflow::survivors::Survivors;

use crate::cli::{Picture, Show};

/// What is gathered of all the packages.
struct Showing<'s> {
    args: &'s Show,
    survey: &'s Survey,
    recordings: &'s [&'s Recording],
    remotes: &'s remote::Remotes<'s>,
    facts: Vec<Fact>,
    graph: picture::Graph,
}

pub fn run(args: &Show, workspace: &Workspace, reporter: &Reporter) -> Result<Status> {
    if reporter.is_json() && args.format != Picture::Text && args.output.is_none() {
        return Err(Error::usage(
            "a picture and JSON events cannot share standard output",
            "add `--output FILE`",
        ));
    }
    let _lock = project::lock(workspace, reporter)?;
    let projects = project::open_all(workspace, reporter)?;
    let services = || projects.iter().flat_map(Project::services);
    if let Some(name) = &args.service
        && !services().any(|function| args.chooses(function))
    {
        return Err(selftest_cases::subject::unknown_service(name, services()));
    }
    let suites: Vec<Suite> = projects
        .iter()
        .map(Project::load_suite)
        .collect::<Result<_>>()?;
    let survey = selftest_host::load::survey(workspace)?;
    let recordings = Recorder::new(workspace, &survey, String::new())?.available(&projects)?;
    let recordings: Vec<&Recording> = recordings.iter().collect();
    let needs_probe = args.format == Picture::Text
        && (args.service.is_some() || suites.iter().any(|suite| !suite.tests.is_empty()));
    let probe_context = needs_probe
        .then(|| project::probe_context(workspace, reporter, &survey))
        .transpose()?;
    let transactions = archive::transactions(recordings.iter().copied())?;
    let remotes = remote::Remotes::new(&transactions, &projects);
    let mut showing = Showing {
        args,
        survey: &survey,
        recordings: &recordings,
        remotes: &remotes,
        facts: Vec::new(),
        graph: picture::Graph::default(),
    };
    for (project, suite) in projects.iter().zip(&suites) {
        for position in 0..project.crates.len() {
            showing.add(project, position, suite, probe_context.as_ref())?;
        }
    }
    let Showing {
        mut facts, graph, ..
    } = showing;
    if args.service.is_none() {
        facts.extend(remotes.of_no_service());
    }
    let survivors = survivors(args, &projects, &suites);
    if facts.is_empty() && survivors.is_empty() {
        return Err(match &args.service {
            Some(name) => Error::new(
                format!("no call to `{name}` was recorded"),
                "call it from a test, or record a run that does with `cargo selftest record -- COMMAND`",
            ),
            None => selftest_workflow::recorder::nothing_recorded(true),
        });
    }
    let count = |is_one: fn(&&Fact) -> bool| facts.iter().filter(is_one).count();
    let services = count(|fact| matches!(fact, Fact::Service { .. }));
    let invariants = count(|fact| matches!(fact, Fact::Invariant(_)));
    reporter.count("services", services);
    reporter.count("invariants", invariants);
    let content = match args.format {
        Picture::Text => {
            text::render(&facts, args.service.is_some()) + &text::survivors(&survivors)
        }
        Picture::Dot => graph.dot(),
        Picture::Svg => graph.svg()?,
    };
    match &args.output {
        Some(path) => {
            files::write(path, &anstream::adapter::strip_str(&content).to_string())?;
            reporter.status("Writing", path.display().to_string());
        }
        None => reporter.print(&content),
    }
    reporter.emit_all(facts.into_iter().map(Event::Shown));
    reporter.emit_all(survivors.into_iter().map(Event::Survivor));
    Ok(Status::Success)
}

/// The seeded faults in the chosen functions that the last `generate` found no test for.
fn survivors(args: &Show, projects: &[Project], suites: &[Suite]) -> Vec<Survivor> {
    let mut all = Vec::new();
    for (project, suite) in projects
        .iter()
        .zip(suites)
        .filter(|(_, suite)| !suite.tests.is_empty())
    {
        let Some(survivors) = Survivors::load(project, &suite.tests) else {
            let name = project.name();
            project.cargo.reporter.note(format!(
                "to see the seeded faults that survive today's `{name}` and its suite, run `cargo selftest generate` first"
            ));
            continue;
        };
        let is_chosen = |survivor: &Survivor| {
            let mut functions = project
                .subjects()
                .filter_map(|it| it.function(&survivor.function));
            functions.any(|function| args.chooses(function))
        };
        all.extend(survivors.list.into_iter().filter(is_chosen));
    }
    all
}

impl Show {
    fn chooses(&self, function: &Function) -> bool {
        self.service
            .as_ref()
            .is_none_or(|name| is_called(&function.id, name) || function.component == *name)
    }
}

impl Showing<'_> {
    fn add(
        &mut self,
        project: &Project,
        position: usize,
        suite: &Suite,
        probe_context: Option<&ProbeContext>,
    ) -> Result<()> {
        let (found, cargo, criteria) = (&project.crates[position], project.cargo, Criteria::all());
        // The probe is built through the lines that mount a suite, and this command adds none.
        let is_chosen = |service: &str| {
            let function = found
                .subject
                .function(service)
                .filter(|function| self.args.chooses(function));
            function.is_some_and(|function| match found.subject.scope_of(function) {
                None => project.is_plain() || project.dir().join(suite::ROOT).exists(),
                Some(_) => suite::unit_of(&found.subject, function).is_some(),
            })
        };
        let mut tests: Vec<&Test> = suite
            .tests
            .iter()
            .filter(|test| project.crate_of(test) == Some(position))
            .collect();
        let mut models = found.models(self.survey, &suite.models);
        let reached = cargo.reporter.progress("Learning", None, |_| {
            let recordings = archive::passes(cargo, self.recordings);
            models.learn(&recordings, &tests)?;
            models
                .services
                .retain(|_, service| self.args.chooses(service.function));
            models.set_goals(&criteria);
            models.reach(&recordings)
        })?;
        let (mut covered, mut branches) = (Features::new(), Vec::new());
        if let Some(probe_context) = probe_context.filter(|_| !models.services.is_empty()) {
            let mut prover = Prover::new(project, probe_context, 0);
            tests.retain(|test| prover.can_run(test));
            prover.probes[position].prepare(&mut tests.iter().map(|test| &test.case))?;
            let mut replay = Replay {
                prover: &mut prover,
                position,
                survey: self.survey,
                models: &mut models,
                criteria: &criteria,
            };
            let mut scorer = replay.scorer();
            for test in &tests {
                covered.extend(scorer.once(|meter| meter.coverage(&test.case))?.0);
            }
            if self.args.service.is_some() {
                branches = branches::coverage(replay, self.recordings, &is_chosen, &covered)?;
            }
        }
        let violations = models.violations().into_iter();
        cargo.reporter.emit_all(violations.map(Event::Violation));
        for (&function, service) in &models.services {
            self.facts
                .extend(facts::of_models(service, cargo.reporter.output().verbose));
            self.facts
                .extend(self.remotes.of_service(&found.subject, function));
            let own = branches.extract_if(.., |coverage| coverage.service == service.function.id);
            self.facts.extend(
                own.chain(facts::of_goals(function, service, &covered, &reached))
                    .map(Fact::Coverage),
            );
            self.graph.add(service, self.args.service.is_some());
        }
        Ok(())
    }
}
