package vault

import (
	"errors"
	"os"
)

var errBusy = errors.New("another program is writing the file")

// rewrite changes a file's content if change has anything to do, and returns
// change's count. It fails with errBusy while another program is writing.
//
// It writes in place. Renaming a new file over the old one would discard a save
// made in the meantime, and with it the file's links and attributes.
func rewrite(path string, change func(content []byte) (changed []byte, count int)) (count int, err error) {
	if count, err = preview(path, change); err != nil || count == 0 {
		return count, err
	}
	file, err := openRegular(path, os.O_RDWR)
	if err != nil {
		return count, err
	}
	defer file.Close()
	excludeOthers(file)
	before, statErr := file.Stat()
	content, err := readAll(file)
	if err = errors.Join(statErr, err); err != nil {
		return count, err
	}
	changed, count := change(content)
	if count == 0 {
		return 0, nil
	}
	if now, err := file.Stat(); err != nil || now.Size() != int64(len(content)) || !now.ModTime().Equal(before.ModTime()) {
		return count, errBusy
	}
	if err := overwrite(file, changed); err != nil {
		// On a full disk the old content still fits.
		return count, errors.Join(err, overwrite(file, content))
	}
	return count, nil
}

// preview counts without opening the file for writing, which other watchers would notice.
func preview(path string, change func([]byte) ([]byte, int)) (count int, err error) {
	file, err := openRegular(path, os.O_RDONLY)
	if err != nil {
		return 0, err
	}
	defer file.Close()
	content, err := readAll(file)
	if err != nil {
		return 0, err
	}
	if _, count = change(content); count > 0 && isOpenForWriting(file) {
		return count, errBusy
	}
	return count, nil
}

func overwrite(file *os.File, content []byte) error {
	if _, err := file.WriteAt(content, 0); err != nil {
		return err
	}
	return file.Truncate(int64(len(content)))
}
