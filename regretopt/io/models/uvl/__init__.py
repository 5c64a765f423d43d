"""The Universal Variability Language. docs/configurators.md says what each construct means here."""
