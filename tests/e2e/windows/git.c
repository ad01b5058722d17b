/* A git.exe that runs Linux's Git, so that the tests with repositories can run under Wine.
 * As Git for Windows does, it takes and prints paths with a drive letter. Wine's drive Z: is Linux's root. */

#include <fcntl.h>
#include <io.h>
#include <stdio.h>
#include <windows.h>

static const wchar_t *passed_on[] = {L"GIT_", L"HOME=", L"AGENTPOST_", NULL};
static char *words[8192];
static int count;

static void add(const char *word) { words[count++] = (char *)word; }

/* Return text in UTF-8. From a drive letter on, it is taken for a path. */
static char *for_linux(const wchar_t *text) {
    int size = WideCharToMultiByte(CP_UTF8, 0, text, -1, NULL, 0, NULL, NULL);
    char *result = malloc(size);
    WideCharToMultiByte(CP_UTF8, 0, text, -1, result, size, NULL, NULL);
    char *path = strstr(result, "Z:\\") ? strstr(result, "Z:\\") : strstr(result, "Z:/");
    if (path) {
        memmove(path, path + 2, strlen(path + 1));
        for (; *path; path++)
            if (*path == '\\') *path = '/';
    }
    return result;
}

static void pass_on(const wchar_t *path, FILE *stream) {
    FILE *file = _wfopen(path, L"rb");
    _setmode(_fileno(stream), _O_BINARY);
    for (int byte, before = '\n'; (byte = getc(file)) != EOF; before = byte) {
        if (byte == '/' && before == '\n') fputs("Z:", stream);
        putc(byte, stream);
    }
    fclose(file);
    DeleteFileW(path);
}

int wmain(int argc, wchar_t **argv, wchar_t **environment) {
    wchar_t folder[32768], output[MAX_PATH], errors[MAX_PATH];
    GetCurrentDirectoryW(ARRAYSIZE(folder), folder);
    GetTempFileNameW(L"Z:\\tmp", L"git", 0, output);
    GetTempFileNameW(L"Z:\\tmp", L"git", 0, errors);
    add("/bin/sh");
    add("-c");
    add("exec </dev/null >\"$1\" 2>\"$2\"; cd \"$3\" && shift 3 && exec /usr/bin/env -i PATH=/usr/bin:/bin \"$@\"");
    add("sh");
    add(for_linux(output));
    add(for_linux(errors));
    add(for_linux(folder));
    for (; *environment; environment++)
        for (const wchar_t **start = passed_on; *start; start++)
            if (!wcsncmp(*environment, *start, wcslen(*start))) add(for_linux(*environment));
    add("git");
    for (int index = 1; index < argc; index++) add(for_linux(argv[index]));

    LONG (WINAPI *run)(char **, int) = (void *)GetProcAddress(GetModuleHandleW(L"ntdll"), "__wine_unix_spawnvp");
    int status = run(words, TRUE);
    pass_on(output, stdout);
    pass_on(errors, stderr);
    return status;
}
