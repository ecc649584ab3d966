# Types each LINE and a tab into an interactive shell, and then enters it. The shell appends the
# words that it would have given to gpuproc to the file `entered`, with a tab after each.
# usage: zsh type_lines.zsh bash|zsh COMPLETIONS LINE...
zmodload zsh/zpty
export COMPLETIONS=$2 TERM=dumb INPUTRC=/dev/null HISTFILE=/dev/null
if [[ $1 == bash ]]; then
    zpty -e shell bash --norc -i
    zpty -w shell 'source $COMPLETIONS/gpuproc.bash'
else
    zpty shell zsh -fi
    zpty -w shell 'bindkey -e; fpath=($COMPLETIONS $fpath); autoload compinit; compinit -uD'
fi
zpty -w shell 'show() { shift; { printf "%s\t" "$@"; echo; } >> entered; echo SHOWN; }'
zpty -w shell 'PS1=READY"> "'
zpty -r shell screen '*READY> *'
for line in $@[3,-1]; do
    zpty -w shell $line$'\t\C-a'"show "
    zpty -r shell screen '*SHOWN*READY> *'
done
zpty -w shell exit
while zpty -r shell screen; do :; done
