use proc_macro2::TokenStream;
use quote::quote;
use syn::{DataEnum, DeriveInput, Error, Fields, Variant};

use crate::field::{Field, record};

/// The code for one variant.
struct Parts {
    /// Its `&'static Record`.
    record: TokenStream,
    default: TokenStream,
    /// An arm of the match in `to_value`.
    write: TokenStream,
    /// An expression that makes it from `value`.
    read: TokenStream,
}

pub fn expand(input: &DeriveInput, data: &DataEnum) -> syn::Result<TokenStream> {
    let name = &input.ident;
    let variants: Vec<Parts> = data
        .variants
        .iter()
        .enumerate()
        .map(parts)
        .collect::<syn::Result<_>>()?;
    let empty = || Error::new_spanned(input, "a choice needs a variant");
    let default = &variants.first().ok_or_else(empty)?.default;
    let records = variants.iter().map(|variant| &variant.record);
    let writes = variants.iter().map(|variant| &variant.write);
    let reads = variants.iter().map(|variant| &variant.read);
    let names = data.variants.iter().map(|variant| variant.ident.to_string());
    let expected = format!("a variant of {name}");

    Ok(quote! {
        static VARIANTS: LazyLock<Vec<&'static Record>> = LazyLock::new(|| vec![#(#records),*]);

        impl Default for #name {
            fn default() -> Self {
                #default
            }
        }

        impl Setting for #name {
            fn kind() -> Kind {
                Kind::Choice(&VARIANTS)
            }

            fn to_value(&self) -> Value {
                match self { #(#writes,)* }
            }

            fn from_value(value: &Value) -> Result<Self, Mismatch> {
                match value.variant() {
                    #(Some(#names) => #reads,)*
                    _ => Err(Mismatch::new(#expected, value)),
                }
            }
        }
    })
}

fn parts((position, variant): (usize, &Variant)) -> syn::Result<Parts> {
    let ident = &variant.ident;
    // A variant that wraps a settings struct of its own name has that struct's fields.
    if let Fields::Unnamed(wrapped) = &variant.fields {
        let ty = &wrapped.unnamed;
        return Ok(Parts {
            record: quote!(<#ty as Fields>::record()),
            default: quote!(Self::#ident(Default::default())),
            write: quote!(Self::#ident(settings) => settings.to_value()),
            read: quote!(Setting::from_value(value).map(Self::#ident)),
        });
    }
    let fields = Field::parse_all(&variant.fields)?;
    if let Some(field) = fields
        .iter()
        .find(|field| field.is_flattened || field.is_skipped || field.rebuilds)
    {
        return Err(Error::new_spanned(
            &field.ident,
            "`flatten`, `skip` and `rebuild` are for the fields of a struct",
        ));
    }
    let record = record(ident, &variant.attrs, &fields);
    let idents: Vec<_> = fields.iter().map(|field| &field.ident).collect();
    let defaults = fields.iter().map(|field| &field.default);
    let names = fields.iter().map(Field::name);
    Ok(Parts {
        record: quote!({
            static RECORD: LazyLock<Record> = LazyLock::new(|| #record);
            &*RECORD
        }),
        default: quote!(Self::#ident { #(#idents: #defaults),* }),
        write: quote! {
            Self::#ident { #(#idents),* } => Value::Record(VARIANTS[#position], vec![#(#idents.to_value()),*])
        },
        read: quote!({
            let _values = &mut fields_of(VARIANTS[#position], value)?;
            Ok(Self::#ident { #(#idents: next_field(#names, _values)?),* })
        }),
    })
}
