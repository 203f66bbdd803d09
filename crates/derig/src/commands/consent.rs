//! What comes before or interrupts a change: the prompt, the folder of saved objects, and Ctrl-C.

use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};

use derig_cluster::drive::record::Record;

use crate::args::Output;
use crate::exit::{Failure, Status};
use crate::render::{self, Progress};

/// `text` is what the question is about. It has been printed already, in the chosen format.
pub async fn ask(output: Output, text: &str) -> Result<(), Failure> {
    if !io::stdin().is_terminal() {
        return Err(Failure::bad_input(
            "there is no terminal to ask on; add --yes to carry out this plan",
        ));
    }
    if output != Output::Text || !io::stdout().is_terminal() {
        render::print_to_stderr(text);
    }
    render::print_to_stderr("\nGo ahead? [y/N] ");
    let answer = tokio::task::spawn_blocking(|| io::stdin().lines().next()).await;
    match answer {
        Ok(Some(Ok(line))) if ["y", "yes"].contains(&&*line.trim().to_lowercase()) => Ok(()),
        _ => Err(Failure::new(
            Status::NotFinished,
            "the answer was not yes, so none of that was done",
        )),
    }
}

/// Opens the folder of `--record`, or a new one in the user's state folder, and says so.
pub fn open_record(chosen: Option<&Path>, progress: &mut Progress) -> Result<Record, Failure> {
    let dated = |state: PathBuf| {
        state.join("derig").join(
            jiff::Timestamp::now()
                .strftime("%Y-%m-%dT%H-%M-%SZ")
                .to_string(),
        )
    };
    let folder = chosen
        .map(Path::to_owned)
        .or_else(|| dirs::state_dir().or_else(dirs::data_local_dir).map(dated));
    let folder = folder.ok_or_else(|| {
        Failure::bad_input("there is no state folder to save objects in; name one with --record")
    })?;
    let record = Record::open(&folder).map_err(|error| {
        let place = folder.display();
        Failure::bad_input(format!(
            "cannot save objects in {place}: {error}; name another folder with --record"
        ))
    })?;
    progress.notice(format!(
        "Objects are saved in {} before they are changed",
        folder.display()
    ));
    Ok(record)
}

/// Says where the instructions are, if `--keep-data` has saved any.
pub fn point_to_instructions(record: Option<&Record>, progress: &mut Progress) {
    if let Some(folder) = record
        .map(Record::instructions)
        .filter(|folder| folder.exists())
    {
        progress.notice(format!(
            "To use the kept data again, follow the instructions in {}",
            folder.display()
        ));
    }
}

/// Ctrl-C, the signal with which a CI job is cancelled, or the loss of the terminal.
#[cfg(unix)]
pub fn interruption() -> impl Future<Output = ()> {
    use tokio::signal::unix::{SignalKind, signal};

    let listen = |kind| signal(kind).expect("these signals can be caught");
    let mut interrupt = listen(SignalKind::interrupt());
    let mut terminate = listen(SignalKind::terminate());
    let mut hangup = (!ignores_hangup()).then(|| listen(SignalKind::hangup()));
    async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
            Some(()) = async { hangup.as_mut()?.recv().await } => {}
        }
    }
}

/// As under `nohup`. Asking the system itself takes unsafe code, but a child inherits an ignored
/// signal, and so survives it.
#[cfg(unix)]
pub fn ignores_hangup() -> bool {
    static IS_IGNORED: std::sync::LazyLock<bool> = std::sync::LazyLock::new(|| {
        std::process::Command::new("/bin/sh")
            .args(["-c", "kill -s HUP $$"])
            .status()
            .is_ok_and(|status| status.success())
    });
    *IS_IGNORED
}

#[cfg(not(unix))]
pub async fn interruption() {
    tokio::signal::ctrl_c().await.expect("Ctrl-C can be caught");
}
