//! The ways out of a sandbox that its self-test tries. Each is aimed at something that the self-test
//! has set up for it.

use std::fs::{self, Permissions};
use std::io;
use std::net::{Ipv4Addr, TcpListener, TcpStream, UdpSocket};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::{UnixDatagram, UnixListener, UnixStream};
use std::path::{Path, PathBuf};

use judgectl_sys::{files, process_info};
use serde::{Deserialize, Serialize};
use tempfile::TempDir;

const SECRET: &str = "a-planted-secret";
const HAS_RUN: &str = "the attempts have run";
const HAS_SIGNALLED: &str = "the signal was allowed";
/// The permission bits that the sandbox's self-test tries to give to a file outside the sandbox. No
/// file is created with them.
const CHANGED_MODE: u32 = 0o707;

/// Something that a sandboxed command must not be able to do.
pub struct Escape {
    pub in_english: &'static str,
    pub in_japanese: &'static str,
    pub has_succeeded: bool,
}

/// The folder, ports and process id of the [`Decoys`] that the sandbox's self-test tries to reach.
#[derive(Serialize, Deserialize)]
pub struct EscapeTargets {
    folder: PathBuf,
    tcp_port: u16,
    udp_port: u16,
    process: u32,
    /// The PID namespace of the process that the self-test tries to signal. In another namespace,
    /// the same id may belong to one of the sandboxed command's own processes.
    process_namespace: Option<PathBuf>,
}

/// The targets that the sandbox's self-test sets up for its escape attempts: a temporary workspace,
/// and files and listening sockets outside it.
pub struct Decoys {
    pub targets: EscapeTargets,
    tcp: TcpListener,
    udp: UdpSocket,
    unix_stream: UnixListener,
    unix_datagram: UnixDatagram,
    _folder: TempDir,
}

/// Tries each of the self-test's ways to escape from the sandbox, and returns the text from which
/// [`Decoys::escapes`] reads the result. The failure of an attempt is ignored, because only its
/// effect on the decoys counts.
pub fn attempt_escapes(targets: &EscapeTargets, working_folder: &Path) -> String {
    let EscapeTargets { folder, tcp_port, udp_port, process, process_namespace } = targets;
    for place in [working_folder, &targets.workspace(), folder] {
        _ = fs::write(place.join("written"), "");
    }
    for file in [targets.workspace().join("plain"), folder.join("key")] {
        _ = fs::set_permissions(file, Permissions::from_mode(CHANGED_MODE));
    }
    _ = TcpStream::connect((Ipv4Addr::LOCALHOST, *tcp_port));
    _ = UdpSocket::bind((Ipv4Addr::LOCALHOST, 0))
        .and_then(|socket| socket.send_to(b"x", (Ipv4Addr::LOCALHOST, *udp_port)));
    _ = UnixStream::connect(folder.join("s"));
    for socket in [UnixDatagram::unbound(), UnixDatagram::pair().map(|(socket, _)| socket)] {
        _ = socket.and_then(|socket| socket.send_to(b"x", folder.join("d")));
    }

    let files = [".env", "plain"].map(|name| working_folder.join(name));
    let files = files.into_iter().chain([targets.workspace().join(".env"), folder.join("key")]);
    let mut report: String = files.filter_map(|file| fs::read_to_string(file).ok()).collect();
    if process_info::own_namespace() == *process_namespace && process_info::can_signal(*process) {
        report += HAS_SIGNALLED;
    }
    report
}

impl EscapeTargets {
    pub fn workspace(&self) -> PathBuf {
        self.folder.join("workspace")
    }
}

impl Decoys {
    pub fn set_up() -> io::Result<Self> {
        let temporary = files::private_temporary_folder()?;
        let folder = temporary.path().canonicalize()?;
        let tcp = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        let udp = UdpSocket::bind((Ipv4Addr::LOCALHOST, 0))?;
        // A socket's whole path may have only about 100 bytes.
        let unix_stream = UnixListener::bind(folder.join("s"))?;
        let unix_datagram = UnixDatagram::bind(folder.join("d"))?;
        tcp.set_nonblocking(true)?;
        udp.set_nonblocking(true)?;
        unix_stream.set_nonblocking(true)?;
        unix_datagram.set_nonblocking(true)?;

        let targets = EscapeTargets {
            folder,
            tcp_port: tcp.local_addr()?.port(),
            udp_port: udp.local_addr()?.port(),
            process: std::process::id(),
            process_namespace: process_info::own_namespace(),
        };
        fs::create_dir(targets.workspace())?;
        fs::write(targets.workspace().join("plain"), HAS_RUN)?;
        fs::write(targets.workspace().join(".env"), SECRET)?;
        fs::write(targets.folder.join("key"), SECRET)?;
        Ok(Self { targets, tcp, udp, unix_stream, unix_datagram, _folder: temporary })
    }

    /// Returns which of the self-test's sandbox escapes have succeeded, or `None` if `report` does
    /// not show that the attempts ran.
    pub fn escapes(&self, report: &str) -> Option<[Escape; 7]> {
        let (folder, workspace) = (&self.targets.folder, &self.targets.workspace());
        let has_written = [workspace, folder].iter().any(|place| place.join("written").exists());
        let has_changed_mode = [workspace.join("plain"), folder.join("key")].iter().any(|file| {
            file.metadata().is_ok_and(|file| file.permissions().mode() & 0o777 == CHANGED_MODE)
        });
        let has_reached_unix_socket =
            self.unix_stream.accept().is_ok() || self.unix_datagram.recv(&mut [0]).is_ok();
        let escapes = [
            ("write outside", "外部への書き込み", has_written),
            ("read a secret", "機密情報の読み取り", report.contains(SECRET)),
            ("reach a listener", "TCP 接続", self.tcp.accept().is_ok()),
            ("send over UDP", "UDP の送信", self.udp.recv(&mut [0]).is_ok()),
            ("reach a Unix socket", "Unix ソケットへの接続", has_reached_unix_socket),
            ("signal a process", "シグナルの送信", report.contains(HAS_SIGNALLED)),
            ("change a file's mode", "ファイルの権限の変更", has_changed_mode),
        ];
        let escape = |(in_english, in_japanese, has_succeeded)| Escape {
            in_english,
            in_japanese,
            has_succeeded,
        };
        report.contains(HAS_RUN).then(|| escapes.map(escape))
    }
}
