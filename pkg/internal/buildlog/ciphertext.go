package buildlog

// Ciphertext writes encrypted text without masking it. Its letters can spell a
// secret by chance, and one mask would make the whole of it unreadable.
func (l *Log) Ciphertext(armored string) { l.write(plain, armored) }
