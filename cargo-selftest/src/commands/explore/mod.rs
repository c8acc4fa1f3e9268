//! `cargo selftest explore`: the paths of a service, each with an input that was run for real.

mod beyond;
mod confirm;
mod overview;
mod text;

use std::collections::BTreeSet;
use std::rc::Rc;
use std::time::{Duration, Instant};

use selftest_base::exit::{Result, Status};
use selftest_cases::emit::instance::Instance;
use selftest_cases::subject::Subject;
use selftest_cases::suite::rename::is_called;
use selftest_events::explored::{Explored, PathOutcome, PathReport};
use selftest_events::{Event, Reporter};
use selftest_host::build::Cargo;
use selftest_host::probe::{Probe, ProbeContext};
use selftest_host::workspace::Workspace;
use selftest_source::index::{Function, Survey};
use selftest_symbolic::{Path, Place, QUICK_STEPS, Request, THOROUGH_STEPS, World};
use selftest_synthesis::search::Budget;
use selftest_synthesis::search::panics::{is_documented, kind};
use selftest_synthesis::select::Scorer;
use selftest_workflow::project::{self, Crate, Project};

use crate::cli;

/// The solver's share of `--budget`. The rest is the search's.
const SOLVER_SHARE: f64 = 0.7;

type Take<'t> = &'t mut dyn FnMut(&Subject, &PathReport);

/// Prints what is found in one crate.
struct Printer<'p> {
    workspace: &'p Workspace<'p>,
    reporter: &'p Reporter,
    subject: &'p Subject,
}

pub fn run(args: &cli::Explore, workspace: &Workspace, reporter: &Reporter) -> Result<Status> {
    each_path(args, workspace, reporter, &mut |_, _| {})
}

/// Like [`run`], and it shows each path to `take`.
pub fn each_path(
    args: &cli::Explore,
    workspace: &Workspace,
    reporter: &Reporter,
    take: Take,
) -> Result<Status> {
    let _lock = project::lock(workspace, reporter)?;
    let mut projects = project::open_all(workspace, reporter)?;
    let survey = selftest_host::load::survey(workspace)?;
    if args.service.is_none() && !args.each {
        return overview::run(workspace, reporter, &survey, &projects);
    }
    let name = args.service.as_deref().unwrap_or_default();
    let is_chosen = |function: &Function| {
        args.each || is_called(&function.id, name) || function.component == name
    };
    let has_chosen = |project: &Project| project.services().any(is_chosen);
    if !args.each && !projects.iter().any(has_chosen) {
        let services = projects.iter().flat_map(Project::services);
        return Err(selftest_cases::subject::unknown_service(name, services));
    }
    projects.retain(has_chosen);
    let probe_context = project::probe_context(workspace, reporter, &survey)?;
    let mut status = Status::Success;
    for project in projects {
        let project = project.with_mounts()?;
        for found in &project.crates {
            let cargo = project.cargo;
            let own = explore_crate(
                args,
                cargo,
                found,
                &probe_context,
                &survey,
                &is_chosen,
                take,
            )?;
            status = status.or_worse(own);
        }
    }
    Ok(status)
}

fn explore_crate(
    args: &cli::Explore,
    cargo: Cargo,
    found: &Crate,
    probe_context: &ProbeContext,
    survey: &Survey,
    is_chosen: &dyn Fn(&Function) -> bool,
    take: Take,
) -> Result<Status> {
    let (subject, reporter) = (&found.subject, cargo.reporter);
    let world = World::new(subject);
    let printer = Printer {
        workspace: cargo.workspace,
        reporter,
        subject,
    };
    let mut probe = Probe::new(cargo, subject, found.target, probe_context);
    probe.only_look();
    let chosen: Vec<&Function> = subject
        .services()
        .filter(|function| is_chosen(function))
        .collect();
    let mut status = Status::Success;
    for function in &chosen {
        reporter.status("Exploring", function.id.clone());
        let instance = Rc::new(Instance::invent(subject, subject.by_id[&function.id], None));
        let time = args
            .budget
            .map(|seconds| Duration::from_secs(seconds) / chosen.len() as u32);
        let after = |share: f64| time.map(|time| Instant::now() + time.mul_f64(share));
        let request = Request {
            decisions: args.path.clone(),
            steps: if args.budget.is_some() {
                usize::MAX / 2
            } else if args.each {
                QUICK_STEPS
            } else {
                THOROUGH_STEPS
            },
            deadline: after(SOLVER_SHARE),
            seed: args.seed,
            ..Request::default()
        };
        let paths = reporter.progress("Solving", None, |_| {
            selftest_symbolic::paths(subject, &instance, &request)
        });
        let mut reports = confirm::confirm(&printer, &mut probe, &instance, &paths)?;
        if args.path.is_none() && !args.each && reports.iter().any(PathReport::is_open) {
            let scorer = Scorer {
                executor: &mut probe,
                models: &mut found.models(survey, &[]),
                counts_branches: true,
                judge: None,
            };
            let budget = Budget {
                steps: beyond::STEPS,
                deadline: after(1.0 - SOLVER_SHARE),
                solver: None,
                awaits_panic_in: reports
                    .iter()
                    .all(|report| report.outcome != PathOutcome::Panics)
                    .then_some(instance.function),
            };
            let seed = args.seed;
            let panics =
                beyond::panics(&printer, scorer, &instance, &paths, &reports, budget, seed)?;
            reports.extend(panics);
        }
        reports.iter().for_each(|report| take(subject, report));
        let omitted = paths.iter().map(|path| path.omitted).sum();
        reporter.print(&text::paths(&reports, omitted));
        let traced = paths
            .iter()
            .zip(&reports)
            .filter(|(path, _)| path.inputs.is_some());
        let traced = traced.min_by_key(|(path, report)| {
            (
                report.outcome != PathOutcome::Panics,
                std::cmp::Reverse(path.decisions.len().min(8)),
            )
        });
        let traced = traced.filter(|_| args.trace).map(|(path, _)| path);
        status = status.or_worse(printer.conclude(function, reports));
        if let Some(path) = traced {
            printer.trace(&world, instance, path)?;
        }
    }
    Ok(status)
}

impl Printer<'_> {
    fn place(&self, function: usize, line: u32) -> String {
        let file = &self.subject.index.functions[function].file;
        format!("{}:{line}", self.workspace.shown(file))
    }

    fn at(&self, place: Place) -> String {
        self.place(place.function, place.line)
    }

    /// Emits the paths, and one finding for each place that panics.
    fn conclude(&self, function: &Function, reports: Vec<PathReport>) -> Status {
        let undecided = reports.iter().filter(|report| report.is_open()).count();
        let mut panics: Vec<&PathReport> = reports
            .iter()
            .filter(|report| {
                report.outcome == PathOutcome::Panics
                    && report.confirmed
                    && !is_documented(function)
            })
            .collect();
        panics.sort_by_key(|report| {
            let lengths = report.inputs.iter().map(|(_, text)| text.len());
            (report.calls.len(), lengths.sum::<usize>())
        });
        let mut seen = BTreeSet::new();
        panics.retain(|report| seen.insert((&report.place, report.result.as_deref().map(kind))));
        let finding = |report: &&PathReport| Event::Finding {
            kind: "panics",
            calls: report.calls.clone(),
            new: true,
            consumer: None,
            service: function.id.clone(),
            services: vec![function.id.clone()],
            witness: report.inputs.iter().cloned().collect(),
            message: format!(
                "panics with {:?}{}",
                report.result.as_deref().unwrap_or_default(),
                text::at_place(report)
            ),
        };
        let findings: Vec<Event> = panics.iter().map(finding).collect();
        self.reporter.count("paths", reports.len());
        self.reporter.count("undecided", undecided);
        self.reporter.count("findings", findings.len());
        let status = match (findings.len(), undecided) {
            (0, 0) => Status::Success,
            (0, _) => Status::Undecided,
            _ => Status::Failed,
        };
        let paths = reports
            .into_iter()
            .map(|report| Event::Explored(Explored::Path(Box::new(report))));
        self.reporter.emit_all(paths.chain(findings));
        if status == Status::Failed {
            self.reporter
                .note("if a panic is intended, document it under `# Panics`");
        }
        status
    }

    fn trace(&self, world: &World, instance: Rc<Instance>, path: &Path) -> Result<()> {
        let trace = selftest_symbolic::trace(world, instance, path);
        self.reporter
            .print(&text::steps(self, &path.decisions, &trace.moments));
        for moment in &trace.moments {
            self.reporter.emit(Event::Explored(Explored::Step {
                place: self.at(moment.place),
                name: moment.name.clone(),
                value: moment.value.to_string(),
            }));
        }
        for (function, counts) in trace.lines() {
            let found = &self.subject.index.functions[function];
            let source = selftest_base::files::read(&found.file)?;
            self.reporter.print(&text::listing(found, &source, &counts));
            for (line, count) in counts {
                self.reporter.emit(Event::Explored(Explored::Line {
                    place: self.place(function, line),
                    count,
                }));
            }
        }
        Ok(())
    }
}
