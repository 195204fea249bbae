//! `#[derive(Settings)]`. This crate serves `kinetarium-core`, and makes no promise to anyone else.

mod enums;
mod field;
mod structs;

use proc_macro2::TokenStream;
use quote::quote;
use syn::{Data, DeriveInput, Error, Ident, parse_macro_input};

/// Declares a struct's or an enum's fields as parameters. It implements `Setting`, `Default`, `Serialize` and
/// `Deserialize`, and for a struct `Fields`. An enum's default is its first variant.
///
/// Each field needs a doc comment, which is its tooltip. `#[setting(...)]` on a field takes:
///
/// | Key | Meaning |
/// |---|---|
/// | `default = VALUE` | Its value where a file leaves it out. Without it, the type's own default |
/// | `limits = LIMITS` | Its range, slider and unit |
/// | `rename = "NAME"` | Its name in files and paths, where that is a keyword |
/// | `flatten` | Its own fields stand in its place, in files and paths |
/// | `skip` | It is no parameter |
/// | `rebuild` | A change to it builds the object again |
/// | `fixed` | No cue, modulation or message may set it |
/// | `staging` | No object depends on it |
/// | `page` | It has a page of its own in the inspector |
/// | `hidden` | The inspector leaves it out |
#[proc_macro_derive(Settings, attributes(setting))]
pub fn derive_settings(input: proc_macro::TokenStream) -> proc_macro::TokenStream {
    let input = parse_macro_input!(input as DeriveInput);
    expand(&input).unwrap_or_else(Error::into_compile_error).into()
}

fn expand(input: &DeriveInput) -> syn::Result<TokenStream> {
    let setting = match &input.data {
        Data::Struct(data) => structs::expand(input, data)?,
        Data::Enum(data) => enums::expand(input, data)?,
        Data::Union(_) => return Err(Error::new_spanned(input, "settings are structs or enums")),
    };
    let serde = serde_impls(&input.ident);
    Ok(quote! {
        const _: () = {
            use ::kinetarium_core::settings::__derive::*;
            #setting
            #serde
        };
    })
}

/// Serde's own derive cannot see the defaults, limits and flattening, so these go through the schema.
fn serde_impls(name: &Ident) -> TokenStream {
    quote! {
        impl serde::Serialize for #name {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serialize(self, serializer)
            }
        }

        impl<'de> serde::Deserialize<'de> for #name {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                deserialize(deserializer)
            }
        }
    }
}
