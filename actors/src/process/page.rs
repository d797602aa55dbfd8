//! The page of memory that holds the pulse of a worker process.
#![allow(unsafe_code)]

use std::fs::File;
use std::io;
use std::sync::Arc;

use memmap2::{MmapOptions, MmapRaw};

use crate::link::{Pulse, SharedPulse};

struct Page(MmapRaw);

impl AsRef<Pulse> for Page {
    fn as_ref(&self) -> &Pulse {
        // SAFETY: the mapping is page-aligned and as long as a pulse. A pulse is only atomic
        // integers, so any bytes are valid and the other process may write them at any time.
        unsafe { &*self.0.as_ptr().cast() }
    }
}

/// Sealed, since reading a page that the child had cut short would kill the parent.
#[cfg(target_os = "linux")]
pub fn create() -> io::Result<File> {
    use rustix::fs::{MemfdFlags, SealFlags};
    let file = File::from(rustix::fs::memfd_create(
        "modrail-pulse",
        MemfdFlags::CLOEXEC | MemfdFlags::ALLOW_SEALING,
    )?);
    file.set_len(size_of::<Pulse>() as u64)?;
    rustix::fs::fcntl_add_seals(&file, SealFlags::SHRINK | SealFlags::GROW | SealFlags::SEAL)?;
    Ok(file)
}

#[cfg(not(target_os = "linux"))]
pub fn create() -> io::Result<File> {
    let file = tempfile::tempfile()?;
    file.set_len(size_of::<Pulse>() as u64)?;
    Ok(file)
}

pub fn map(file: &File) -> io::Result<SharedPulse> {
    if file.metadata()?.len() != size_of::<Pulse>() as u64 {
        return Err(io::Error::other("that is not a pulse"));
    }
    Ok(SharedPulse(Arc::new(Page(MmapOptions::new().map_raw(file)?))))
}
