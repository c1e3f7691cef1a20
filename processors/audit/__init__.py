"""An audit has a language model write about listed words, as section 4.7 of the paper proposes."""
