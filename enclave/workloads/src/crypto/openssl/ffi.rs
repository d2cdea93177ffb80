//! The part of libcrypto that the workloads call. The `openssl` crate needs `std`, so it cannot serve.

use alloc::format;
use core::ffi::{c_char, c_int, c_uint, c_ulong, c_void};
use core::ptr::NonNull;

use crate::error::{Error, Result};

/// Any of libcrypto's opaque objects.
pub type Raw = *mut c_void;

pub const INIT_NO_LOAD_CONFIG: u64 = 0x80;
pub const INIT_NO_ATEXIT: u64 = 0x8_0000;
pub const CTRL_AEAD_GET_TAG: c_int = 0x10;
pub const SELECT_KEYPAIR: c_int = 0x87;

extern "C" {
    pub fn OPENSSL_init_crypto(options: u64, settings: Raw) -> c_int;
    fn ERR_get_error() -> c_ulong;
    pub fn ERR_clear_error();

    pub fn EVP_MD_fetch(library: Raw, name: *const c_char, query: *const c_char) -> Raw;
    pub fn EVP_MD_free(digest: Raw);
    pub fn EVP_MD_CTX_new() -> Raw;
    pub fn EVP_MD_CTX_free(context: Raw);
    pub fn EVP_DigestInit_ex2(context: Raw, digest: Raw, parameters: Raw) -> c_int;
    pub fn EVP_DigestUpdate(context: Raw, data: *const u8, length: usize) -> c_int;
    pub fn EVP_DigestFinal_ex(context: Raw, digest: *mut u8, length: *mut c_uint) -> c_int;

    pub fn EVP_CIPHER_fetch(library: Raw, name: *const c_char, query: *const c_char) -> Raw;
    pub fn EVP_CIPHER_free(cipher: Raw);
    pub fn EVP_CIPHER_CTX_new() -> Raw;
    pub fn EVP_CIPHER_CTX_free(context: Raw);
    pub fn EVP_CIPHER_CTX_ctrl(context: Raw, command: c_int, length: c_int, data: *mut u8)
        -> c_int;
    pub fn EVP_EncryptInit_ex2(
        context: Raw,
        cipher: Raw,
        key: *const u8,
        nonce: *const u8,
        parameters: Raw,
    ) -> c_int;
    pub fn EVP_EncryptUpdate(
        context: Raw,
        output: *mut u8,
        written: *mut c_int,
        input: *const u8,
        length: c_int,
    ) -> c_int;
    pub fn EVP_EncryptFinal_ex(context: Raw, output: *mut u8, written: *mut c_int) -> c_int;

    pub fn EVP_PKEY_free(key: Raw);
    pub fn EVP_PKEY_CTX_new_from_name(
        library: Raw,
        name: *const c_char,
        query: *const c_char,
    ) -> Raw;
    pub fn EVP_PKEY_CTX_new_from_pkey(library: Raw, key: Raw, query: *const c_char) -> Raw;
    pub fn EVP_PKEY_CTX_free(context: Raw);
    pub fn EVP_PKEY_CTX_set_group_name(context: Raw, name: *const c_char) -> c_int;
    pub fn EVP_PKEY_CTX_set_rsa_keygen_bits(context: Raw, bits: c_int) -> c_int;
    pub fn EVP_PKEY_keygen_init(context: Raw) -> c_int;
    pub fn EVP_PKEY_generate(context: Raw, key: *mut Raw) -> c_int;
    pub fn EVP_PKEY_fromdata_init(context: Raw) -> c_int;
    pub fn EVP_PKEY_fromdata(
        context: Raw,
        key: *mut Raw,
        selection: c_int,
        parameters: *mut Parameter,
    ) -> c_int;
    pub fn EVP_PKEY_get_params(key: Raw, parameters: *mut Parameter) -> c_int;
    pub fn EVP_PKEY_new_raw_private_key_ex(
        library: Raw,
        name: *const c_char,
        query: *const c_char,
        secret: *const u8,
        length: usize,
    ) -> Raw;
    pub fn EVP_PKEY_new_raw_public_key_ex(
        library: Raw,
        name: *const c_char,
        query: *const c_char,
        public: *const u8,
        length: usize,
    ) -> Raw;
    pub fn EVP_PKEY_sign_init(context: Raw) -> c_int;
    pub fn EVP_PKEY_sign(
        context: Raw,
        signature: *mut u8,
        written: *mut usize,
        digest: *const u8,
        length: usize,
    ) -> c_int;
    pub fn EVP_PKEY_verify_init(context: Raw) -> c_int;
    pub fn EVP_PKEY_verify(
        context: Raw,
        signature: *const u8,
        signature_length: usize,
        digest: *const u8,
        length: usize,
    ) -> c_int;
    pub fn EVP_PKEY_derive_init(context: Raw) -> c_int;
    pub fn EVP_PKEY_derive_set_peer(context: Raw, peer: Raw) -> c_int;
    pub fn EVP_PKEY_derive(context: Raw, secret: *mut u8, written: *mut usize) -> c_int;
    pub fn EVP_DigestSignInit_ex(
        context: Raw,
        key_context: *mut Raw,
        digest: *const c_char,
        library: Raw,
        query: *const c_char,
        key: Raw,
        parameters: Raw,
    ) -> c_int;
    pub fn EVP_DigestSign(
        context: Raw,
        signature: *mut u8,
        written: *mut usize,
        message: *const u8,
        length: usize,
    ) -> c_int;
}

/// `OSSL_PARAM`.
#[repr(C)]
pub struct Parameter {
    key: *const c_char,
    kind: c_uint,
    data: *mut u8,
    size: usize,
    pub returned_size: usize,
}

const _: () = assert!(core::mem::size_of::<Parameter>() == 40);

/// In the machine's byte order.
pub const UNSIGNED_INTEGER: c_uint = 2;
pub const UTF8_STRING: c_uint = 4;
pub const OCTET_STRING: c_uint = 5;

impl Parameter {
    pub const END: Self = Self {
        key: core::ptr::null(),
        kind: 0,
        data: core::ptr::null_mut(),
        size: 0,
        returned_size: 0,
    };

    pub fn new(key: &'static str, kind: c_uint, data: &mut [u8]) -> Self {
        Self {
            key: name(key),
            kind,
            data: data.as_mut_ptr(),
            size: data.len(),
            returned_size: usize::MAX,
        }
    }
}

/// A C string from a literal that ends in NUL.
pub fn name(literal: &'static str) -> *const c_char {
    assert!(literal.ends_with('\0'));
    literal.as_ptr().cast()
}

/// An object that is freed on drop.
pub struct Owned(NonNull<c_void>, unsafe extern "C" fn(Raw));

// SAFETY: libcrypto's objects may move between threads, and the value is not `Sync`.
unsafe impl Send for Owned {}

impl Owned {
    /// # Safety
    /// `raw` is null, or an object that the caller owns and `free` frees.
    pub unsafe fn new(raw: Raw, free: unsafe extern "C" fn(Raw)) -> Result<Self> {
        NonNull::new(raw)
            .map(|raw| Self(raw, free))
            .ok_or_else(last_error)
    }

    pub fn raw(&self) -> Raw {
        self.0.as_ptr()
    }
}

impl Drop for Owned {
    fn drop(&mut self) {
        // SAFETY: `new` was promised that this frees the object.
        unsafe { self.1(self.raw()) }
    }
}

pub fn check(status: c_int) -> Result<()> {
    if status > 0 {
        Ok(())
    } else {
        Err(last_error())
    }
}

#[cold]
fn last_error() -> Error {
    // SAFETY: it takes nothing and reads the thread's own error queue.
    let code = unsafe { ERR_get_error() };
    Error(format!("OpenSSL failed with error {code:08X}"))
}
