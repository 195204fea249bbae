fn main() -> std::process::ExitCode {
    // On a server this is unset, and Mesa then prints errors about it that mean nothing.
    if cfg!(target_os = "linux") && std::env::var_os("XDG_RUNTIME_DIR").is_none() {
        // SAFETY: no other thread exists yet.
        unsafe { std::env::set_var("XDG_RUNTIME_DIR", std::env::temp_dir()) };
    }
    kinetarium::run()
}
