//! The page of memory that holds the status of a worker process.
#![allow(unsafe_code)]

use std::fs::File;
use std::io;
use std::sync::Arc;

use memmap2::{MmapOptions, MmapRaw};
use modrail_realm::{SharedStatus, WorkerStatus};

struct Page(MmapRaw);

impl AsRef<WorkerStatus> for Page {
    fn as_ref(&self) -> &WorkerStatus {
        // SAFETY: the mapping is page-aligned and as long as a status. A status is only atomic
        // integers, so any bytes are valid and the other process may write them at any time.
        unsafe { &*self.0.as_ptr().cast() }
    }
}

/// Sealed, since reading a page that the child had cut short would kill the parent.
#[cfg(target_os = "linux")]
pub fn create() -> io::Result<File> {
    use rustix::fs::{MemfdFlags, SealFlags};
    let file = File::from(rustix::fs::memfd_create(
        "modrail-status",
        MemfdFlags::CLOEXEC | MemfdFlags::ALLOW_SEALING,
    )?);
    file.set_len(size_of::<WorkerStatus>() as u64)?;
    rustix::fs::fcntl_add_seals(&file, SealFlags::SHRINK | SealFlags::GROW | SealFlags::SEAL)?;
    Ok(file)
}

#[cfg(not(target_os = "linux"))]
pub fn create() -> io::Result<File> {
    let file = tempfile::tempfile()?;
    file.set_len(size_of::<WorkerStatus>() as u64)?;
    Ok(file)
}

pub fn map(file: &File) -> io::Result<SharedStatus> {
    if file.metadata()?.len() != size_of::<WorkerStatus>() as u64 {
        return Err(io::Error::other("that is not a status"));
    }
    Ok(SharedStatus(Arc::new(Page(MmapOptions::new().map_raw(file)?))))
}
