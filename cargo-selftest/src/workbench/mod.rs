//! `cargo selftest serve`: the report as a workbench, for one person on this machine.

mod actions;
mod http;
mod save;
mod solved;

use std::net::{Ipv4Addr, TcpListener};
use std::sync::mpsc;

use selftest_base::exit::{Error, Result, Status};
use selftest_events::reviewed::Reviewed;
use selftest_events::{Event, Reporter};
use selftest_host::workspace::Workspace;
use selftest_workflow::project;

use crate::cli::Serve;
use crate::commands::report;

pub fn run(args: &Serve, workspace: &Workspace, reporter: &Reporter) -> Result<Status> {
    if workspace.annotated_packages().next().is_none() {
        project::open_all(workspace, reporter)?;
    }
    let port = args.port.unwrap_or(0);
    let refused = |error| {
        Error::new(
            format!("could not listen on 127.0.0.1:{port}: {error}"),
            "choose another `--port`, or leave it out",
        )
    };
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).map_err(refused)?;
    let (jobs, queue) = mpsc::channel();
    let gate = http::Gate {
        port: listener.local_addr().map_err(refused)?.port(),
        token: report::secret()?,
        jobs,
    };
    reporter.emit(Event::Reviewed(Reviewed::Serving {
        url: format!("http://127.0.0.1:{}/?token={}", gate.port, gate.token),
    }));
    let server = std::thread::spawn(move || http::serve(listener, gate));
    // One at a time, and each on the files as they are by then.
    for (body, reply) in queue {
        _ = reply.send(actions::answer(&body, workspace.flags));
    }
    server
        .join()
        .expect("the server does not panic")
        .map_err(refused)?;
    Ok(Status::Success)
}
